#include "runtime/tasks/text/c/chat.h"

// NOLINTNEXTLINE(readability-identifier-naming): the name is that of rt/rt_text.h
struct rt_chat_format {
  rt::ChatFormat format;
};

namespace rt::c {

ChatOptions chat_options(const rt_chat_options* options) {
  if (options == nullptr) return {};
  return {.variables = options->variables != nullptr ? options->variables : "",
          .add_generation_prompt = !options->omit_generation_prompt};
}

Result<std::vector<ChatMessage>> conversation(std::span<const rt_chat_message> messages,
                                              const rt_chat_options* options) {
  const char* const* all_fields = options != nullptr ? options->message_fields : nullptr;
  std::vector<ChatMessage> result;
  for (const auto& [role, content] : messages) {
    RT_REQUIRE(role != nullptr && content != nullptr, "the role or content of message {} is null",
               result.size());
    const char* fields = all_fields != nullptr ? all_fields[result.size()] : nullptr;
    result.push_back({role, content, fields != nullptr ? fields : ""});
  }
  return result;
}

}  // namespace rt::c

using namespace rt;
using namespace rt::c;

rt_code rt_chat_format_create(const char* jinja, size_t length, const char* bos_token,
                              rt_chat_format** format, rt_error* error) {
  RT_NOT_NULL(format);
  *format = nullptr;
  RT_NOT_NULL(jinja);
  return attempt(error, [&] {
    return hand_over(ChatFormat::from_template({jinja, length}, bos_token ? bos_token : ""),
                     format);
  });
}

rt_code rt_chat_format_from_model(const rt_model* model, rt_chat_format** format, rt_error* error) {
  RT_NOT_NULL(format);
  *format = nullptr;
  RT_NOT_NULL(model);
  return attempt(error, [&] { return hand_over(ChatFormat::from_model(model->model), format); });
}

void rt_chat_format_destroy(rt_chat_format* format) { delete format; }

rt_code rt_chat_format_encode(const rt_chat_format* format, const rt_tokenizer* tokenizer,
                              const rt_chat_message* messages, size_t count,
                              const rt_chat_options* options, int64_t** ids, size_t* id_count,
                              rt_error* error) {
  RT_NOT_NULL(ids);
  *ids = nullptr;
  RT_NOT_NULL(id_count);
  *id_count = 0;
  RT_NOT_NULL(format);
  RT_NOT_NULL(tokenizer);
  if (count > 0) RT_NOT_NULL(messages);
  return attempt(error, [&]() -> Status {
    const auto turns = conversation({messages, count}, options);
    RT_TRY(turns.status());
    return copy_out(format->format.encode(tokenizer->tokenizer, *turns, chat_options(options)), ids,
                    id_count);
  });
}

rt_code rt_chat_format_prompt(const rt_chat_format* format, const rt_chat_message* messages,
                              size_t count, char** text, size_t* length, rt_error* error) {
  RT_NOT_NULL(text);
  *text = nullptr;
  RT_NOT_NULL(format);
  if (count > 0) RT_NOT_NULL(messages);
  return attempt(error, [&]() -> Status {
    const auto turns = conversation({messages, count}, nullptr);
    RT_TRY(turns.status());
    return copy_out(format->format.prompt(*turns), text, length);
  });
}

const char* rt_chat_format_end_of_turn(const rt_chat_format* format) {
  return format != nullptr ? to_c(format->format.end_of_turn()) : "";
}
