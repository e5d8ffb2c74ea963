/* SPDX-License-Identifier: MIT */
/* All of libinterop. Start with <interop/error.h>, which states the conventions. */
#ifndef INTEROP_INTEROP_H
#define INTEROP_INTEROP_H

#include <interop/buffer.h>
#include <interop/channel.h>
#include <interop/conformance.h>
#include <interop/control.h>
#include <interop/convert.h>
#include <interop/dlpack.h>
#include <interop/error.h>
#include <interop/export.h>
#include <interop/format.h>
#include <interop/frame.h>
#include <interop/io.h>
#include <interop/mapper.h>
#include <interop/memory.h>
#include <interop/pattern.h>
#include <interop/report.h>
#include <interop/roce.h>
#include <interop/roce_resident.h>
#include <interop/runtime.h>
#include <interop/share.h>
#include <interop/stream.h>
#include <interop/survey.h>
#include <interop/tensor.h>
#include <interop/topology.h>
#include <interop/verify.h>
#include <interop/video.h>

#endif
