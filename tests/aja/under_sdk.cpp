/* SPDX-License-Identifier: MIT */
/*
 * The software card in the place of AJA's driver: the linker hands it the SDK's open(), ioctl() and
 * close(). So all of the SDK runs, down to its system calls. The card is a Corvid 44 with 12G.
 */
#include "software_card.h"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <ntv2card.h>
#include <ntv2formatdescriptor.h>
#include <ntv2linuxpublicinterface.h>
#include <ntv2signalrouter.h>
#include <ntv2utils.h>
#include <sys/ioctl.h>

namespace
{

constexpr int64_t NS_PER_DRIVER_TICK = 100;
constexpr int64_t SOME_TIME = INT64_C(17000000000000000);

/* The bits of an input's status register, as those of the first input of its pair. */
ULWord input_status(uint32_t channel)
{
    card_mode signal = {};
    if (!software_signal(channel, &signal))
        return 0;
    ULWord rate = NTV2_FRAMERATE_FIRST;
    for (ULWord numerator = 0, denominator = 0; rate < NTV2_NUM_FRAMERATES; rate++)
        if (GetFramesPerSecond(NTV2FrameRate(rate), numerator, denominator) &&
            numerator == signal.rate.numerator && denominator == signal.rate.denominator)
            break;
    const ULWord lines = signal.height == 1080  ? NTV2_SG_1125
                         : signal.height == 720 ? NTV2_SG_750
                                                : NTV2_SG_625;
    const ULWord low = (rate & 7) | lines << 4 | (signal.scan == INTEROP_SCAN_PROGRESSIVE) << 7;
    return low << (channel % 2 * 8) | (rate >> 3) << (kRegShiftInput1FrameRateHigh + channel % 2);
}

ULWord read_register(ULWord number)
{
    switch (number) {
    case kRegBoardID:
        return DEVICE_ID_CORVID44_8K;
    case kRegCh1Control:
        return software_read_register(number) | NTV2_FRAMESIZE_8MB << kK2RegShiftFrameSize;
    case kRegInputStatus:
        return input_status(0) | input_status(1);
    case kRegInputStatus2:
        return input_status(2) | input_status(3);
    case kVRegApplicationPID:
        return ULWord(software_owner());
    default:
        return software_read_register(number);
    }
}

/* What the plugin has set up, as another program would read it. A ring needs all of it. */
bool read_setup(NTV2Channel channel, bool is_input, card_mode *mode)
{
    CNTV2Card card(0);
    NTV2VideoFormat format = NTV2_FORMAT_UNKNOWN;
    NTV2PixelFormat pixels = NTV2_FBF_INVALID;
    NTV2OutputXptID source = NTV2_XptBlack;
    NTV2Mode direction = NTV2_MODE_INVALID;
    bool transmits = false;
    bool is_enabled = false;
    ULWord audio_channels = 0;
    card.GetVideoFormat(format, channel);
    card.GetFrameBufferFormat(channel, pixels);
    card.GetMode(channel, direction);
    card.GetSDITransmitEnable(channel, transmits);
    card.IsChannelEnabled(channel, is_enabled);
    card.GetNumberAudioChannels(audio_channels, NTV2ChannelToAudioSystem(channel));
    card.GetConnectedOutput(is_input ? GetFrameStoreInputXptFromChannel(channel)
                                     : GetSDIOutputInputXpt(channel),
                            source);
    const NTV2FormatDescriptor raster(format, pixels);
    *mode = {0, raster.GetRasterWidth(), raster.GetRasterHeight(), {}, INTEROP_SCAN_TFF};
    GetFramesPerSecond(GetNTV2FrameRateFromVideoFormat(format), mode->rate.numerator,
                       mode->rate.denominator);
    if (IsProgressivePicture(format))
        mode->scan = INTEROP_SCAN_PROGRESSIVE;
    software_log("raster %u %u\n", channel + 1, raster.GetTotalBytes());
    return raster.IsValid() && is_enabled && transmits != is_input &&
           NTV2_IS_INPUT_MODE(direction) == is_input &&
           audio_channels == CARD_MOST_AUDIO_CHANNELS &&
           source == (is_input ? GetSDIInputOutputXptFromChannel(channel)
                               : GetFrameStoreOutputXptFromChannel(channel));
}

bool control_ring(const AUTOCIRCULATE_DATA &data)
{
    const NTV2Channel channel = NTV2CrosspointToNTV2Channel(data.channelSpec);
    const bool is_input = NTV2_IS_INPUT_CROSSPOINT(data.channelSpec);
    card_mode mode;
    if (data.eCommand == eInitAutoCirc)
        return read_setup(channel, is_input, &mode) &&
               software_ring_init(channel, is_input, &mode, ULWord(data.lVal1),
                                  ULWord(data.lVal2 - data.lVal1 + 1));
    if (data.eCommand == eAbortAutoCirc)
        software_ring_stop(channel);
    return data.eCommand == eAbortAutoCirc ||
           (data.eCommand == eStartAutoCirc && software_ring_start(channel));
}

bool get_status(AUTOCIRCULATE_STATUS &answer)
{
    ring_status status = {};
    const bool exists =
        software_ring_status(NTV2CrosspointToNTV2Channel(answer.acCrosspoint), &status);
    answer.acState = !exists             ? NTV2_AUTOCIRCULATE_DISABLED
                     : status.is_running ? NTV2_AUTOCIRCULATE_RUNNING
                                         : NTV2_AUTOCIRCULATE_STARTING;
    answer.acBufferLevel = status.level;
    answer.acFramesProcessed = status.processed;
    answer.acFramesDropped = status.dropped;
    return true;
}

/* The SDK passes the channel in the place of the time. */
bool get_stamp(FRAME_STAMP &stamp)
{
    ring_status status = {};
    const bool exists = software_ring_status(uint32_t(stamp.acFrameTime), &status);
    stamp.acCurrentFrame = status.active;
    stamp.acCurrentTime = SOME_TIME;
    stamp.acCurrentFrameTime = SOME_TIME - status.active_age_ns / NS_PER_DRIVER_TICK;
    return exists;
}

bool transfer(int fd, AUTOCIRCULATE_TRANSFER &request)
{
    const NTV2Channel channel = NTV2CrosspointToNTV2Channel(request.acCrosspoint);
    const NTV2TCIndex index = NTV2ChannelToTimecodeIndex(channel);
    const auto *codes = static_cast<const NTV2_RP188 *>(request.acOutputTimeCodes.GetHostPointer());
    AUTOCIRCULATE_TRANSFER_STATUS &after = request.acTransferStatus;
    struct ring_transfer frame = {};
    frame.address = uintptr_t(request.acVideoBuffer.GetHostPointer());
    frame.length = request.acVideoBuffer.GetByteCount();
    frame.audio = static_cast<int32_t *>(request.acAudioBuffer.GetHostPointer());
    frame.audio_size = request.acAudioBuffer.GetByteCount();
    frame.ancillary[0] = static_cast<uint8_t *>(request.acANCBuffer.GetHostPointer());
    frame.ancillary_size[0] = request.acANCBuffer.GetByteCount();
    frame.has_timecode = codes && codes[index].IsValid();
    if (frame.has_timecode) {
        frame.timecode[0] = codes[index].fLo;
        frame.timecode[1] = codes[index].fHi;
    }
    if (!software_ring_transfer(fd, channel, &frame))
        return false;
    after.acTransferFrame = LWord(frame.frame);
    after.acBufferLevel = frame.after.level;
    after.acFramesProcessed = frame.after.processed;
    after.acFramesDropped = frame.after.dropped;
    after.acAudioTransferSize = frame.audio_size;
    after.acAncTransferSize = frame.ancillary_size[0];
    after.acFrameStamp.acFrameTime = frame.time_ns / NS_PER_DRIVER_TICK;
    after.acFrameStamp.acCurrentTime = (frame.time_ns + frame.age_ns) / NS_PER_DRIVER_TICK;
    after.acFrameStamp.SetInputTimecode(index, NTV2_RP188(0, frame.timecode[0], frame.timecode[1]));
    return true;
}

bool lock(int fd, const NTV2BufferLock &request)
{
    const auto address = uintptr_t(request.mBuffer.GetHostPointer());
    if (request.mFlags & DMABUFFERLOCK_LOCK)
        return software_lock(fd, address, request.mBuffer.GetByteCount(),
                             request.mFlags & DMABUFFERLOCK_RDMA);
    software_unlock(fd, address);
    return true;
}

bool take_message(int fd, void *message)
{
    switch (static_cast<NTV2_HEADER *>(message)->GetType()) {
    case NTV2_TYPE_ACSTATUS:
        return get_status(*static_cast<AUTOCIRCULATE_STATUS *>(message));
    case NTV2_TYPE_ACFRAMESTAMP:
        return get_stamp(*static_cast<FRAME_STAMP *>(message));
    case NTV2_TYPE_ACXFER:
        return transfer(fd, *static_cast<AUTOCIRCULATE_TRANSFER *>(message));
    case NTV2_TYPE_AJABUFFERLOCK:
        return lock(fd, *static_cast<NTV2BufferLock *>(message));
    default:
        return false;
    }
}

bool dma(int fd, bool is_read, const NTV2_DMA_CONTROL_STRUCT &request)
{
    return software_dma(fd, is_read,
                        request.frameNumber * SOFTWARE_PITCH +
                            (is_read ? request.frameOffsetSrc : request.frameOffsetDest),
                        uintptr_t(request.frameBuffer), request.numBytes);
}

bool serve(int fd, unsigned request, void *argument)
{
    auto *access = static_cast<REGISTER_ACCESS *>(argument);
    switch (request) {
    case IOCTL_NTV2_READ_REGISTER:
        access->RegisterValue =
            (read_register(access->RegisterNumber) & access->RegisterMask) >> access->RegisterShift;
        return true;
    case IOCTL_NTV2_WRITE_REGISTER:
        software_write_register(access->RegisterNumber,
                                access->RegisterValue << access->RegisterShift,
                                access->RegisterMask);
        return true;
    case IOCTL_NTV2_DMA_READ:
    case IOCTL_NTV2_DMA_READ_FRAME:
        return dma(fd, true, *static_cast<NTV2_DMA_CONTROL_STRUCT *>(argument));
    case IOCTL_NTV2_DMA_WRITE:
    case IOCTL_NTV2_DMA_WRITE_FRAME:
        return dma(fd, false, *static_cast<NTV2_DMA_CONTROL_STRUCT *>(argument));
    case IOCTL_NTV2_AUTOCIRCULATE_CONTROL:
        return control_ring(*static_cast<AUTOCIRCULATE_DATA *>(argument));
    case IOCTL_AJANTV2_MESSAGE:
        return take_message(fd, argument);
    default:
        return request == IOCTL_NTV2_INTERRUPT_CONTROL;
    }
}

} // namespace

extern "C" {
int __real_open(const char *path, int flags, mode_t mode);
int __real_close(int fd);

int __wrap_open(const char *path, int flags, mode_t mode)
{
    if (strncmp(path, "/dev/ajantv2", strlen("/dev/ajantv2")) != 0)
        return __real_open(path, flags, mode);
    return strcmp(path, "/dev/ajantv20") == 0 ? software_open() : -1;
}

int __wrap_close(int fd)
{
    if (software_is_open(fd))
        software_release(fd);
    return __real_close(fd);
}

int __wrap_ioctl(int fd, unsigned long request, void *argument)
{
    if (software_is_open(fd) && serve(fd, unsigned(request), argument))
        return 0;
    errno = EINVAL;
    return -1;
}
}
