/* SPDX-License-Identifier: MIT */
#include "handle.h"

PyMODINIT_FUNC PyInit__native(void);

static int fill(PyObject *module)
{
    PyMethodDef *const tables[] = {
        array_functions,   dlpack_functions, frame_functions, io_functions,
        runtime_functions, log_functions,    video_functions, NULL};
    for (PyMethodDef *const *table = tables; *table; table++)
        if (PyModule_AddFunctions(module, *table) != 0)
            return -1;
    if (log_init() != 0) {
        PyErr_NoMemory();
        return -1;
    }
    if (handle_init(module) != 0 ||
        PyModule_AddStringConstant(module, "VERSION", interop_version()) != 0)
        return -1;
    PyObject *exporter = PyType_FromSpec(&exporter_spec);
    const int status = PyModule_AddObjectRef(module, "Exporter", exporter);
    Py_XDECREF(exporter);
    return status;
}

PyMODINIT_FUNC PyInit__native(void)
{
    static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                                            .m_name = "interop_media._native", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && fill(module) != 0)
        Py_CLEAR(module);
    return module;
}
