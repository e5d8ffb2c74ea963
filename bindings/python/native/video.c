/* SPDX-License-Identifier: MIT */
/* Python holds a struct interop_video as bytes, which it can compare and hash. */
#include "native.h"

static PyObject *video_parse(PyObject *module, PyObject *arguments)
{
    struct interop_error error;
    struct interop_video video = {0};
    const char *text = NULL;
    const char *colorimetry = NULL;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "zz", &text, &colorimetry))
        return NULL;
    int status = interop_video_parse(&video, text ? text : INTEROP_DEFAULT_FORMAT, &error);
    if (status == 0 && colorimetry)
        status = interop_video_set_colorimetry(&video, colorimetry, &error);
    return status ? raise_failure(&error) : from_video(&video);
}

static PyObject *video_of_size(PyObject *module, PyObject *size)
{
    struct interop_error error;
    struct interop_video video = {0};
    const uint64_t bytes = PyLong_AsUnsignedLongLong(size);
    (void)module;
    if (PyErr_Occurred())
        return NULL;
    return interop_video_init_size(&video, bytes, &error) ? raise_failure(&error)
                                                          : from_video(&video);
}

static PyObject *planes_of(const struct interop_video *video)
{
    PyObject *planes = PyTuple_New(video->plane_count);
    for (uint32_t i = 0; planes && i < video->plane_count; i++) {
        const struct interop_plane *plane = &video->planes[i];
        PyObject *item = Py_BuildValue("KIII", (unsigned long long)plane->offset, plane->stride,
                                       plane->row_bytes, plane->rows);
        if (!item || PyTuple_SetItem(planes, i, item) != 0)
            Py_CLEAR(planes);
    }
    return planes;
}

static PyObject *video_describe(PyObject *module, PyObject *bytes)
{
    struct interop_video video;
    char text[INTEROP_VIDEO_TEXT_SIZE];
    char json[INTEROP_VIDEO_JSON_SIZE];
    (void)module;
    if (!to_video(bytes, &video))
        return NULL;
    return Py_BuildValue(
        "sszKNi", interop_video_text(&video, text), interop_video_to_json(&video, json),
        interop_pixel_format_name(video.pixel_format), (unsigned long long)video.size,
        planes_of(&video), video.colorimetry.range);
}

PyMethodDef video_functions[] = {
    {"video_parse", video_parse, METH_VARARGS, NULL},
    {"video_of_size", video_of_size, METH_O, NULL},
    {"video_describe", video_describe, METH_O, NULL},
    {0},
};
