#include "shelves.h"

#include <Python.h>

static PyObject *run(PyObject *self, PyObject *bytes)
{
    if (PyBytes_Size(bytes) >= 2)
        obey((const unsigned char *)PyBytes_AsString(bytes));
    Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit_shelves(void)
{
    static PyMethodDef methods[] = {{"run", run, METH_O}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "shelves", NULL, -1, methods};
    return PyModule_Create(&module);
}
