/* SPDX-License-Identifier: MIT */
#include "report/timestamp.h"

#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define LAST_SECOND INT64_C(253402300799)

static bool is_in_range(int64_t seconds)
{
    return seconds > 0 && seconds <= LAST_SECOND;
}

bool timestamp_format(int64_t seconds, char text[TIMESTAMP_SIZE])
{
    const time_t moment = (time_t)seconds;
    struct tm utc;
    return is_in_range(seconds) && gmtime_r(&moment, &utc) &&
           strftime(text, TIMESTAMP_SIZE, "%FT%TZ", &utc);
}

/* Takes `width` digits and then one of `ends`, unless that is empty. On failure *at is NULL. */
static int take_field(const char **at, size_t width, const char *ends)
{
    int value = 0;
    if (!*at || strspn(*at, DIGITS) != width || (*ends && strspn(*at + width, ends) == 0)) {
        *at = NULL;
        return 0;
    }
    for (size_t i = 0; i < width; i++)
        value = value * 10 + (*at)[i] - '0';
    *at += width + (*ends != '\0');
    return value;
}

static bool parse_zone(const char *at, int *seconds_east)
{
    *seconds_east = 0;
    if (*at != '+' && *at != '-')
        return (*at == 'Z' || *at == 'z') && !at[1];
    const int sign = *at++ == '+' ? 1 : -1;
    /* `date +%z` leaves the colon out. */
    const bool has_colon = strchr(at, ':') != NULL;
    const int whole_hours = has_colon ? take_field(&at, 2, ":") : 0;
    const int hhmm = whole_hours * 100 + take_field(&at, has_colon ? 2 : 4, "");
    const int hours = hhmm / 100;
    const int minutes = hhmm % 100;
    *seconds_east = sign * (hours * 60 + minutes) * 60;
    return at && !*at && hours < 24 && minutes < 60;
}

bool timestamp_parse(const char *text, int64_t *seconds)
{
    struct tm stated = {0};
    int seconds_east = 0;
    stated.tm_year = take_field(&text, 4, "-") - 1900;
    stated.tm_mon = take_field(&text, 2, "-") - 1;
    stated.tm_mday = take_field(&text, 2, "Tt ");
    stated.tm_hour = take_field(&text, 2, ":");
    stated.tm_min = take_field(&text, 2, ":");
    stated.tm_sec = take_field(&text, 2, "");
    if (text && *text == '.')
        text += 1 + strspn(text + 1, DIGITS);
    if (!text || !parse_zone(text, &seconds_east))
        return false;
    /* timegm() turns the 31st of April into the 1st of May. */
    struct tm normal = stated;
    *seconds = (int64_t)timegm(&normal) - seconds_east;
    return is_in_range(*seconds) && normal.tm_mon == stated.tm_mon &&
           normal.tm_mday == stated.tm_mday && normal.tm_min == stated.tm_min;
}
