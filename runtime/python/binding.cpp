#include "runtime/python/binding.h"

#include "rt/version.h"

namespace rt::python {

void check(const Status& status) {
  if (status.ok()) return;
  const char* type = "Error";
  if (status.code() == Code::InvalidArgument) type = "ArgumentError";
  if (status.code() == Code::Cancelled) type = "CancelledError";
  if (status.code() == Code::OverLimit) type = "LimitError";
  const nb::object exception = nb::module_::import_("rt_infer._errors").attr(type);
  PyErr_SetObject(exception.ptr(), to_python(status.message()).ptr());
  throw nb::python_error();
}

nb::str to_python(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), text.size(), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::tuple to_python(const Shape& shape) {
  nb::list sizes;
  for (const int64_t size : shape) sizes.append(size);
  return nb::tuple(sizes);
}

}  // namespace rt::python

NB_MODULE(_native, scope) {
  // A session that a daemon thread holds at exit is no leak worth a message.
  nanobind::set_leak_warnings(false);
  scope.attr("version") = rt::version();
  rt::python::bind_model(scope);
  rt::python::bind_session(scope);
  rt::python::bind_tokenizer(scope);
  rt::python::bind_answers(scope);
  rt::python::bind_encoder(scope);
  rt::python::bind_text(scope);
  rt::python::bind_audio(scope);
}
