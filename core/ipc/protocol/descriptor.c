/* SPDX-License-Identifier: MIT */
/*
 * DNBX, packed and little-endian:
 *   u32 magic, u8 version, i32 handle type, u8 length and the protocol version,
 *   then the blob, the key and the reply topic, each after a u32 length.
 * One walk over the fields both writes and reads, so the two cannot disagree.
 */
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "ipc/protocol/protocol.h"

#include <limits.h>
#include <string.h>

#define ENVELOPE_MAGIC 0x58424E44U      /* "DNBX" */
#define BLOB_MAGIC 0x54504F49U          /* "IOPT" */
#define HOLOSCAN_BLOB_MAGIC 0x43504943U /* "CIPC" */
#define FORMAT_VERSION 1
#define ENVELOPE_PROTOCOL "1.0"
#define PROTOCOL_NAME "interop.share/1"

/* Past its end, it moves no bytes and sets `overrun`. */
struct cursor {
    uint8_t *bytes;
    size_t size;
    size_t used;
    bool writing;
    bool overrun;
};

static uint8_t *advance(struct cursor *cursor, size_t length)
{
    cursor->overrun |= length > cursor->size - cursor->used;
    if (cursor->overrun)
        return NULL;
    cursor->used += length;
    return cursor->bytes + cursor->used - length;
}

static void move_bytes(struct cursor *cursor, void *field, size_t length)
{
    uint8_t *wire = advance(cursor, length);
    if (wire)
        memcpy(cursor->writing ? wire : field, cursor->writing ? field : wire, length);
}

/* Writes `value` and returns it, or returns what it reads. */
static uint64_t move_number(struct cursor *cursor, uint64_t value, size_t width)
{
    uint8_t wire[sizeof value];
    for (size_t i = 0; i < width; i++)
        wire[i] = (uint8_t)(value >> i * CHAR_BIT);
    move_bytes(cursor, wire, width);
    value = 0;
    for (size_t i = 0; i < width; i++)
        value |= (uint64_t)wire[i] << i * CHAR_BIT;
    return value;
}

#define MOVE(cursor, field)                                                                        \
    ((field) = (__typeof__(field))move_number((cursor), (uint64_t)(field), sizeof(field)))

static void move_tensor(struct cursor *cursor, struct interop_tensor *tensor)
{
    MOVE(cursor, tensor->dtype.code);
    MOVE(cursor, tensor->dtype.bits);
    MOVE(cursor, tensor->dtype.lanes);
    MOVE(cursor, tensor->rank);
    MOVE(cursor, tensor->sequence);
    MOVE(cursor, tensor->timestamp_ns);
    for (size_t i = 0; i < min_u64(tensor->rank, INTEROP_MAX_RANK); i++) {
        MOVE(cursor, tensor->shape[i]);
        MOVE(cursor, tensor->strides[i]);
    }
    tensor->has_strides = 1;
}

static void move_blob(struct cursor *cursor, struct interop_descriptor *descriptor)
{
    MOVE(cursor, descriptor->segment.id);
    MOVE(cursor, descriptor->segment.length);
    MOVE(cursor, descriptor->offset);
    MOVE(cursor, descriptor->fence);
    move_bytes(cursor, descriptor->uuid, sizeof descriptor->uuid);
    if (descriptor->segment.kind == INTEROP_SEGMENT_HANDLE)
        move_bytes(cursor, descriptor->segment.handle, sizeof descriptor->segment.handle);
    move_tensor(cursor, &descriptor->tensor);
}

static void move_key(struct cursor *cursor, struct interop_key *key)
{
    MOVE(cursor, key->publisher);
    MOVE(cursor, key->index);
    MOVE(cursor, key->generation);
}

/* Normalises the tensor. Returns false, with the cause in `error`, if the fields make no sense. */
static bool is_sound(struct interop_descriptor *descriptor, struct interop_error *error)
{
    struct buffer_info info = {.key = descriptor->key,
                               .offset = descriptor->offset,
                               .tensor = descriptor->tensor,
                               .segment = descriptor->segment};
    uint64_t size = 0;
    if (!memchr(descriptor->uuid, 0, sizeof descriptor->uuid) ||
        !memchr(descriptor->reply_topic, 0, sizeof descriptor->reply_topic)) {
        error_write(error, -EINVAL, 0, "a descriptor's UUID or reply topic is not terminated");
        return false;
    }
    if (name_check(descriptor->reply_topic, error) != 0 ||
        buffer_info_check(&info, &size, error) != 0)
        return false;
    descriptor->tensor = info.tensor;
    return true;
}

static void write_field(struct cursor *cursor, void *bytes, size_t length, size_t width)
{
    move_number(cursor, length, width);
    move_bytes(cursor, bytes, length);
}

static void write_envelope(struct cursor *cursor, struct interop_descriptor *descriptor)
{
    char protocol[] = ENVELOPE_PROTOCOL;
    uint8_t bytes[INTEROP_DESCRIPTOR_MAX_SIZE];
    struct cursor blob = {.bytes = bytes, .size = sizeof bytes, .writing = true};
    move_number(&blob, BLOB_MAGIC, sizeof(uint32_t));
    move_blob(&blob, descriptor);

    move_number(cursor, ENVELOPE_MAGIC, sizeof(uint32_t));
    move_number(cursor, FORMAT_VERSION, sizeof(uint8_t));
    MOVE(cursor, descriptor->segment.kind);
    write_field(cursor, protocol, strlen(protocol), sizeof(uint8_t));
    write_field(cursor, bytes, blob.used, sizeof(uint32_t));
    move_number(cursor, sizeof descriptor->key, sizeof(uint32_t));
    move_key(cursor, &descriptor->key);
    write_field(cursor, descriptor->reply_topic, strlen(descriptor->reply_topic), sizeof(uint32_t));
}

int interop_descriptor_encode(const struct interop_descriptor *descriptor, void *bytes,
                              size_t capacity, size_t *size, struct interop_error *error)
{
    struct interop_descriptor copy;
    if (!bytes || !size)
        return error_set(error, -EINVAL, "the place for the descriptor's bytes or size is NULL");
    if (sized_copy(&copy, sizeof copy, descriptor, sizeof copy, "the descriptor", error) != 0 ||
        !is_sound(&copy, error))
        return error_recode(error, -EINVAL);
    struct cursor cursor = {.bytes = bytes, .size = capacity, .writing = true};
    write_envelope(&cursor, &copy);
    if (cursor.overrun)
        return error_set(error, -ENOSPC, "the descriptor does not fit in %zu bytes", capacity);
    *size = cursor.used;
    return 0;
}

static struct cursor read_field(struct cursor *cursor, size_t width)
{
    const size_t length = move_number(cursor, 0, width);
    uint8_t *bytes = advance(cursor, length);
    return (struct cursor){.bytes = bytes, .size = bytes ? length : 0};
}

static bool is_used_up(const struct cursor *cursor)
{
    return !cursor->overrun && cursor->used == cursor->size;
}

static int malformed(const char *how, struct interop_error *error)
{
    return error_set(error, -EBADMSG, "the descriptor is malformed: %s", how);
}

static int unsupported(const char *what, struct interop_error *error)
{
    return error_set(error, -EPROTONOSUPPORT, "%s is not supported", what);
}

static int read_contents(struct cursor *blob, struct cursor *key, struct cursor *topic,
                         struct interop_descriptor *descriptor, struct interop_error *error)
{
    const uint64_t magic = move_number(blob, 0, sizeof(uint32_t));
    if (key->size == 0 || topic->size == 0)
        return malformed("its key or its reply topic is empty", error);
    if (magic == HOLOSCAN_BLOB_MAGIC)
        return unsupported("a descriptor from Holoscan, whose inner layout is not public,", error);
    if (magic != BLOB_MAGIC || descriptor->segment.kind > INTEROP_SEGMENT_FD)
        return unsupported("this descriptor's kind of blob or handle", error);
    move_blob(blob, descriptor);
    move_key(key, &descriptor->key);
    move_bytes(topic, descriptor->reply_topic, min_u64(topic->size, INTEROP_MAX_NAME));
    if (!is_used_up(blob) || !is_used_up(key) || strlen(descriptor->reply_topic) != topic->size)
        return malformed("its blob, key or reply topic has the wrong length", error);
    return is_sound(descriptor, error) ? 0 : error_recode(error, -EBADMSG);
}

static int read_envelope(struct cursor *cursor, struct interop_descriptor *descriptor,
                         struct interop_error *error)
{
    if (move_number(cursor, 0, sizeof(uint32_t)) != ENVELOPE_MAGIC)
        return malformed("it does not start with DNBX", error);
    if (move_number(cursor, FORMAT_VERSION, sizeof(uint8_t)) != FORMAT_VERSION)
        return unsupported("any DNBX version but 1", error);
    MOVE(cursor, descriptor->segment.kind);
    const struct cursor protocol = read_field(cursor, sizeof(uint8_t));
    struct cursor blob = read_field(cursor, sizeof(uint32_t));
    struct cursor key = read_field(cursor, sizeof(uint32_t));
    struct cursor topic = read_field(cursor, sizeof(uint32_t));
    if (!is_used_up(cursor))
        return malformed(cursor->overrun ? "it is cut short" : "bytes follow its end", error);
    if (protocol.size != strlen(ENVELOPE_PROTOCOL) ||
        memcmp(protocol.bytes, ENVELOPE_PROTOCOL, protocol.size) != 0)
        return unsupported("any DNBX protocol but " ENVELOPE_PROTOCOL, error);
    return read_contents(&blob, &key, &topic, descriptor, error);
}

int interop_descriptor_decode(const void *bytes, size_t size, struct interop_descriptor *descriptor,
                              struct interop_error *error)
{
    if (!bytes || !descriptor || descriptor->struct_size < sizeof *descriptor)
        return error_set(error, -EINVAL,
                         "the bytes or the descriptor are NULL, or its struct_size is not set");
    struct interop_descriptor decoded = {.struct_size = descriptor->struct_size};
    struct cursor cursor = {.bytes = (uint8_t *)bytes, .size = size};
    const int status = read_envelope(&cursor, &decoded, error);
    if (status == 0)
        *descriptor = decoded;
    return status;
}

uint8_t interop_descriptor_format_version(void)
{
    return FORMAT_VERSION;
}

const char *interop_descriptor_protocol(void)
{
    return PROTOCOL_NAME;
}

bool interop_descriptor_supports_protocol(const char *protocol)
{
    return protocol && strcmp(protocol, PROTOCOL_NAME) == 0;
}
