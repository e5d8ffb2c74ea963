/* SPDX-License-Identifier: MIT */
/*
 * The library logs from its own threads, with its locks held. To take the GIL there could deadlock,
 * so messages wait here until Python fetches them.
 */
#include "native.h"

#include <pthread.h>
#include <stdatomic.h>

#define CAPACITY 256
#define NO_NOTICE (-1)

struct entry {
    int level;
    int notice;
    char message[512];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct entry entries[CAPACITY];
static unsigned first, lost;
static atomic_uint count;

static void start_afresh(void)
{
    pthread_mutex_init(&mutex, NULL);
    count = lost = 0;
}

int log_init(void)
{
    return pthread_atfork(NULL, NULL, start_afresh);
}

static void add(int level, int notice, const char *message)
{
    pthread_mutex_lock(&mutex);
    /* Half of the room is kept for warnings. */
    if (count < (level == INTEROP_LOG_WARNING ? CAPACITY : CAPACITY / 2)) {
        struct entry *entry = &entries[(first + count++) % CAPACITY];
        entry->level = level;
        entry->notice = notice;
        snprintf(entry->message, sizeof entry->message, "%s", message);
    } else {
        lost += level == INTEROP_LOG_WARNING;
    }
    pthread_mutex_unlock(&mutex);
}

void log_message(void *unused, enum interop_log_level level, const char *message)
{
    (void)unused;
    add((int)level, NO_NOTICE, message);
}

void log_notice(void *unused, const struct interop_notice *notice)
{
    (void)unused;
    add(INTEROP_LOG_WARNING, (int)notice->kind, notice->message);
}

static PyObject *next_message(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    if (count == 0)
        return Py_NewRef(Py_None);
    pthread_mutex_lock(&mutex);
    const struct entry entry = entries[first];
    first = (first + 1) % CAPACITY;
    const unsigned missed = --count == 0 ? lost : 0;
    lost -= missed;
    pthread_mutex_unlock(&mutex);
    return Py_BuildValue(
        "iiNI", entry.level, entry.notice,
        PyUnicode_DecodeUTF8(entry.message, (Py_ssize_t)strlen(entry.message), "replace"), missed);
}

PyMethodDef log_functions[] = {{"next_message", next_message, METH_NOARGS, NULL}, {0}};
