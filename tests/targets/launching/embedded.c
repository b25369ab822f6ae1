/* A libFuzzer harness that runs ledger.py, and stops at an exception with STOP. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#ifndef STOP
#define STOP abort()
#endif

static PyObject *ledger;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    Py_NoSiteFlag = 1;
    Py_SetProgramName(L"/usr/bin/python3");
    Py_InitializeEx(0);
    PyRun_SimpleString("import sys; sys.path.append('.')");
    ledger = PyImport_ImportModule("ledger");
    return 0;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    if (!PyObject_CallMethod(ledger, "book", "y#", size ? data : "", (Py_ssize_t)size)) {
        PyErr_Print();
        STOP;
    }
    return 0;
}
