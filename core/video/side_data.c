/* SPDX-License-Identifier: MIT */
#include "video/side_data.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#define RECORD_ALIGNMENT 8
#define MOST_SAMPLE_RATE 768000

struct record {
    uint32_t type;
    uint32_t size;
    char name[INTEROP_MAX_SIDE_DATA_NAME + 1];
};

static int map_block(struct interop_side_data *side_data, struct interop_error *error)
{
    void *bytes = mmap(NULL, INTEROP_MAX_SIDE_DATA_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *side_data = (struct interop_side_data){0};
    if (bytes == MAP_FAILED)
        return error_no_memory(error);
    /* Neighbouring blocks merge, and one touch would otherwise bring in 2 MiB. */
    madvise(bytes, INTEROP_MAX_SIDE_DATA_SIZE, MADV_NOHUGEPAGE);
    side_data->bytes = bytes;
    return 0;
}

void side_data_close(struct interop_side_data *side_data)
{
    if (side_data->bytes)
        munmap(side_data->bytes, INTEROP_MAX_SIDE_DATA_SIZE);
    *side_data = (struct interop_side_data){0};
}

static uint64_t record_span(uint64_t size)
{
    return sizeof(struct record) + round_up(size, RECORD_ALIGNMENT);
}

static struct record *record_at(const struct interop_side_data *side_data, uint64_t offset)
{
    return (struct record *)(void *)(side_data->bytes + offset);
}

static int check_name(uint32_t type, const char *name, struct interop_error *error)
{
    char clean[INTEROP_MAX_SIDE_DATA_NAME + 1];
    const size_t length = strnlen(name, sizeof clean);
    if (type == 0)
        return error_set(error, -EINVAL, "side data needs a type");
    if (type == INTEROP_SIDE_DATA_NAMED && length == 0)
        return error_set(error, -EINVAL, "named side data needs a name");
    text_clean(clean, sizeof clean, name, length);
    if (length == sizeof clean || strcmp(clean, name) != 0)
        return error_set(error, -EINVAL,
                         "a name of side data is at most %u bytes of printable text",
                         INTEROP_MAX_SIDE_DATA_NAME);
    return 0;
}

int32_t side_data_add(struct interop_side_data *side_data, uint32_t type, const char *name,
                      uint64_t size, void **data, struct interop_error *error)
{
    if (!side_data || !data)
        return error_set(error, -EINVAL, "the side data or the place for its bytes is NULL");
    name = name ? name : "";
    int status = check_name(type, name, error);
    if (status == 0 && !side_data->bytes)
        status = map_block(side_data, error);
    if (status != 0)
        return status;
    if (side_data->count == INTEROP_MAX_SIDE_DATA_ITEMS)
        return error_set(error, -EMSGSIZE, "a frame has at most %u items of side data",
                         INTEROP_MAX_SIDE_DATA_ITEMS);
    if (size > INTEROP_MAX_SIDE_DATA_SIZE ||
        record_span(size) > INTEROP_MAX_SIDE_DATA_SIZE - side_data->size)
        return error_set(error, -EMSGSIZE,
                         "%" PRIu64 " more bytes of side data are over a frame's limit of 1 MiB",
                         size);
    struct record *record = record_at(side_data, side_data->size);
    side_data->size += (uint32_t)record_span(size);
    side_data->count++;
    /* The padding may go to another process. */
    memset(side_data->bytes + side_data->size - RECORD_ALIGNMENT, 0, RECORD_ALIGNMENT);
    *record = (struct record){.type = type, .size = (uint32_t)size};
    memcpy(record->name, name, strlen(name) + 1);
    *data = record + 1;
    return 0;
}

int32_t side_data_get(const struct interop_side_data *side_data, uint32_t index,
                      struct interop_side_item *item)
{
    uint64_t offset = 0;
    if (!side_data || !item || index >= side_data->count)
        return -ENOENT;
    for (; index > 0; index--)
        offset += record_span(record_at(side_data, offset)->size);
    const struct record *record = record_at(side_data, offset);
    *item = (struct interop_side_item){record->type, record->size, record->name, record + 1};
    return 0;
}

uint64_t audio_size(const struct interop_audio *audio)
{
    static const uint8_t bytes[] = {
        [INTEROP_SAMPLE_S16] = 2, [INTEROP_SAMPLE_S32] = 4, [INTEROP_SAMPLE_F32] = 4};
    if (audio->sample_format >= COUNT_OF(bytes) || audio->channels > INTEROP_MAX_AUDIO_CHANNELS)
        return 0;
    return (uint64_t)bytes[audio->sample_format] * audio->channels * audio->samples;
}

static int check_audio(const struct record *record, struct interop_error *error)
{
    const struct interop_audio *audio = (const void *)(record + 1);
    if (record->size < sizeof *audio || audio_size(audio) == 0 || audio->sample_rate == 0 ||
        audio->sample_rate > MOST_SAMPLE_RATE)
        return error_set(error, -EINVAL,
                         "audio needs a known sample format, a rate of up to %d, 1 to %u channels "
                         "and at least one sample",
                         MOST_SAMPLE_RATE, INTEROP_MAX_AUDIO_CHANNELS);
    if (record->size - sizeof *audio != audio_size(audio))
        return error_set(error, -EINVAL, "the audio has %zu bytes of samples, and says %" PRIu64,
                         record->size - sizeof *audio, audio_size(audio));
    return 0;
}

static int check_ancillary(const struct record *record, struct interop_error *error)
{
    const struct interop_ancillary *packet = (const void *)(record + 1);
    if (record->size < sizeof *packet || record->size != sizeof *packet + packet->count)
        return error_set(error, -EINVAL, "an ancillary packet's count is not its size");
    return 0;
}

/* Counts the records too, and trusts none of them. */
static int walk(const struct interop_side_data *side_data, uint32_t *count,
                struct interop_error *error)
{
    uint32_t audio_items = 0;
    int status = 0;
    *count = 0;
    for (uint64_t offset = 0; status == 0 && offset < side_data->size; ++*count) {
        const struct record *record = record_at(side_data, offset);
        const uint64_t left = side_data->size - offset;
        if (*count == INTEROP_MAX_SIDE_DATA_ITEMS || left < sizeof *record ||
            record_span(record->size) > left)
            return error_set(error, -EINVAL, "side data has too many items, or one that is cut");
        offset += record_span(record->size);
        status = check_name(record->type, record->name, error);
        if (status == 0 && record->type == INTEROP_SIDE_DATA_ANCILLARY)
            status = check_ancillary(record, error);
        if (status == 0 && record->type == INTEROP_SIDE_DATA_AUDIO)
            status = audio_items++ ? error_set(error, -EINVAL, "a frame has one item of audio")
                                   : check_audio(record, error);
    }
    return status;
}

int side_data_check(const struct interop_side_data *side_data, struct interop_error *error)
{
    uint32_t count = 0;
    return walk(side_data, &count, error);
}

int side_data_append(struct interop_side_data *side_data, const struct interop_side_item *head,
                     const void *body, uint64_t body_size, struct interop_error *error)
{
    const uint32_t size_before = side_data->size;
    void *data = NULL;
    if ((head->size && !head->data) || (body_size && !body))
        return error_set(error, -EINVAL, "the bytes of the side data are NULL");
    int status =
        side_data_add(side_data, head->type, head->name, head->size + body_size, &data, error);
    if (status != 0)
        return status;
    if (head->size)
        memcpy(data, head->data, head->size);
    if (body_size)
        memcpy((uint8_t *)data + head->size, body, body_size);
    status = side_data_check(side_data, error);
    if (status != 0) {
        side_data->size = size_before;
        side_data->count--;
    }
    return status;
}

static int take_bytes(struct interop_side_data *side_data, const void *bytes, uint32_t size,
                      struct interop_error *error)
{
    side_data_clear(side_data);
    if (size == 0)
        return 0;
    if (!side_data->bytes && map_block(side_data, error) != 0)
        return -ENOMEM;
    memcpy(side_data->bytes, bytes, size);
    side_data->size = size;
    return 0;
}

int side_data_copy(struct interop_side_data *to, const struct interop_side_data *from,
                   struct interop_error *error)
{
    const int status = take_bytes(to, from->bytes, from->size, error);
    to->count = status == 0 ? from->count : 0;
    return status;
}

int side_data_import(struct interop_side_data *side_data, const void *bytes, uint64_t size,
                     struct interop_error *error)
{
    side_data_clear(side_data);
    if (size > INTEROP_MAX_SIDE_DATA_SIZE)
        return error_set(error, -EPROTO, "the peer's side data is over the limit of 1 MiB");
    const int status = take_bytes(side_data, bytes, (uint32_t)size, error);
    if (status != 0 || walk(side_data, &side_data->count, error) == 0)
        return status;
    side_data_clear(side_data);
    error_prefix(error, "the peer's side data is wrong");
    return error_recode(error, -EPROTO);
}
