// Prints where a CPython keeps what gpuvane reads, according to that version's own headers. The names are those of
// PythonLayout's members.

#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define PRINT(name, value) printf("%s %zu\n", #name, (size_t)(value))

static size_t first_bit_of_kind(void) {
  PyASCIIObject text;
  unsigned bits = 0;
  memset(&text, 0, sizeof text);
  text.state.kind = 1;
  memcpy(&bits, &text.state, sizeof bits);
  return (size_t)__builtin_ctz(bits);
}

int main(void) {
  PRINT(runtime_interpreters, offsetof(_PyRuntimeState, interpreters.head));
  PRINT(interpreter_next, offsetof(PyInterpreterState, next));
  PRINT(thread_next, offsetof(PyThreadState, next));
#if PY_MINOR_VERSION <= 10
  PRINT(interpreter_threads, offsetof(PyInterpreterState, tstate_head));
  PRINT(thread_frame, offsetof(PyThreadState, frame));
  PRINT(frame_previous, offsetof(PyFrameObject, f_back));
  PRINT(frame_code, offsetof(PyFrameObject, f_code));
  PRINT(frame_instruction, offsetof(PyFrameObject, f_lasti));
#else
  PRINT(interpreter_threads, offsetof(PyInterpreterState, threads.head));
  PRINT(frame_previous, offsetof(_PyInterpreterFrame, previous));
  PRINT(frame_state, offsetof(_PyInterpreterFrame, owner));
  PRINT(code_instructions, offsetof(PyCodeObject, co_code_adaptive));
#endif
#if PY_MINOR_VERSION == 9
  PRINT(frame_state, offsetof(PyFrameObject, f_executing));
  PRINT(code_lines, offsetof(PyCodeObject, co_lnotab));
#else
  PRINT(code_lines, offsetof(PyCodeObject, co_linetable));
#endif
#if PY_MINOR_VERSION == 10
  PRINT(frame_state, offsetof(PyFrameObject, f_state));
#elif PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
  PRINT(thread_frame, offsetof(PyThreadState, cframe));
  PRINT(c_frame_current, offsetof(_PyCFrame, current_frame));
  PRINT(frame_code, offsetof(_PyInterpreterFrame, f_code));
  PRINT(frame_instruction, offsetof(_PyInterpreterFrame, prev_instr));
#elif PY_MINOR_VERSION >= 13
  PRINT(thread_frame, offsetof(PyThreadState, current_frame));
  PRINT(frame_code, offsetof(_PyInterpreterFrame, f_executable));
  PRINT(frame_instruction, offsetof(_PyInterpreterFrame, instr_ptr));
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
  PRINT(frame_copy, offsetof(_PyInterpreterFrame, tlbc_index));
  PRINT(code_copies, offsetof(PyCodeObject, co_tlbc));
#endif
  PRINT(code_file, offsetof(PyCodeObject, co_filename));
  PRINT(code_name, offsetof(PyCodeObject, co_name));
  PRINT(code_first_line, offsetof(PyCodeObject, co_firstlineno));
  PRINT(object_type, offsetof(PyObject, ob_type));
  PRINT(bytes_size, offsetof(PyVarObject, ob_size));
  PRINT(bytes_data, offsetof(PyBytesObject, ob_sval));
  PRINT(text_length, offsetof(PyASCIIObject, length));
  PRINT(text_state, offsetof(PyASCIIObject, state));
  PRINT(text_kind_bit, first_bit_of_kind());
  PRINT(text_ascii_data, sizeof(PyASCIIObject));
  PRINT(text_wide_data, sizeof(PyCompactUnicodeObject));
  return 0;
}
