#include <memory>

#include "rt/generate.h"
#include "runtime/tasks/text/c/bridge.h"
#include "runtime/tasks/text/c/chat.h"

// NOLINTBEGIN(readability-identifier-naming): the names are those of rt/rt_text.h
struct rt_generator {
  /// On the heap, since the generator's session points to it.
  std::unique_ptr<rt::c::PoolOfCaller> pool;
  rt_tokenizer tokenizer;
  rt::Generator generator;
  rt::Generation last;
};

struct rt_sampler {
  rt::Sampler sampler;
};
// NOLINTEND(readability-identifier-naming)

namespace {

using namespace rt;
using namespace rt::c;

static_assert(RT_STOP_CANCELLED == static_cast<int>(StopReason::Cancelled));
static_assert(RT_STOP_STRING == static_cast<int>(StopReason::StopString));

SamplerOptions sampler_options(const rt_sampler_options* options) {
  if (options == nullptr) return {};
  return {.temperature = options->temperature,
          .top_k = options->top_k,
          .top_p = options->top_p == 0 ? 1 : options->top_p,
          .seed = options->seed,
          .repetition_penalty = options->repetition_penalty == 0 ? 1 : options->repetition_penalty};
}

Result<GenerateOptions> generate_options(const rt_generate_options* options) {
  if (options == nullptr) return GenerateOptions();
  GenerateOptions result = {.ignore_end = options->ignore_end,
                            .sampler = sampler_options(&options->sampler)};
  if (options->max_tokens != 0) result.max_tokens = options->max_tokens;
  result.parse_special_tokens = options->parse_special_tokens;
  result.chat = chat_options(&options->chat);
  result.prompt_lookup = !options->no_prompt_lookup;
  for (size_t i = 0; i < options->stop_count; ++i) {
    RT_REQUIRE(options->stop != nullptr && options->stop[i] != nullptr, "stop string {} is null",
               i);
    result.stop.emplace_back(options->stop[i]);
  }
  if (options->on_text != nullptr) {
    result.on_text = [options](std::string_view piece) {
      return options->on_text(options->user, std::string(piece).c_str(), piece.size());
    };
  }
  return result;
}

/// Keeps a generation in the handle, and points `result` at it.
Status lend(Result<Generation> generation, rt_generator& generator, rt_generation* result) {
  RT_TRY(generation.status());
  const Generation& last = generator.last = std::move(*generation);
  if (result == nullptr) return {};
  *result = {.text = last.text.c_str(),
             .text_length = last.text.size(),
             .tokens = last.tokens.data(),
             .token_count = last.tokens.size(),
             .stop_reason = static_cast<rt_stop_reason>(last.stop_reason),
             .prompt_tokens = last.prompt_tokens,
             .cached_tokens = last.cached_tokens,
             .prompt_seconds = last.prompt_seconds,
             .generation_seconds = last.generation_seconds,
             .guessed_tokens = last.guessed_tokens};
  return {};
}

}  // namespace

rt_code rt_generator_create(const rt_model* model, const rt_session_options* options,
                            rt_generator** generator, rt_error* error) {
  RT_NOT_NULL(generator);
  *generator = nullptr;
  RT_NOT_NULL(model);
  return attempt(error, [&]() -> Status {
    std::unique_ptr<PoolOfCaller> pool;
    Result<Generator> made = create_task<Generator>(*model, options, pool);
    RT_TRY(made.status());
    *generator = new rt_generator{std::move(pool), {made->tokenizer()}, std::move(*made)};
    return {};
  });
}

void rt_generator_destroy(rt_generator* generator) { delete generator; }

rt_code rt_generator_complete(rt_generator* generator, const char* text, size_t length,
                              const rt_generate_options* options, rt_generation* result,
                              rt_error* error) {
  RT_NOT_NULL(generator);
  if (length > 0) RT_NOT_NULL(text);
  return attempt(error, [&]() -> Status {
    const std::string_view prompt(text, length);
    const Result<GenerateOptions> given = generate_options(options);
    RT_TRY(given.status());
    return lend(generator->generator.complete(prompt, *given), *generator, result);
  });
}

rt_code rt_generator_complete_ids(rt_generator* generator, const int64_t* ids, size_t count,
                                  const rt_generate_options* options, rt_generation* result,
                                  rt_error* error) {
  RT_NOT_NULL(generator);
  if (count > 0) RT_NOT_NULL(ids);
  return attempt(error, [&]() -> Status {
    const std::span prompt(ids, count);
    const Result<GenerateOptions> given = generate_options(options);
    RT_TRY(given.status());
    return lend(generator->generator.complete(prompt, *given), *generator, result);
  });
}

rt_code rt_generator_chat(rt_generator* generator, const rt_chat_message* messages, size_t count,
                          const rt_generate_options* options, rt_generation* result,
                          rt_error* error) {
  RT_NOT_NULL(generator);
  if (count > 0) RT_NOT_NULL(messages);
  return attempt(error, [&]() -> Status {
    const auto turns =
        conversation({messages, count}, options != nullptr ? &options->chat : nullptr);
    RT_TRY(turns.status());
    const Result<GenerateOptions> given = generate_options(options);
    RT_TRY(given.status());
    return lend(generator->generator.chat(*turns, *given), *generator, result);
  });
}

void rt_generator_cancel(rt_generator* generator) {
  if (generator != nullptr) generator->generator.cancel();
}

void rt_generator_clear_cancel(rt_generator* generator) {
  if (generator != nullptr) generator->generator.clear_cancel();
}

rt_sampler_options rt_generator_sampler_options(const rt_generator* generator) {
  if (generator == nullptr) return {};
  const SamplerOptions& own = generator->generator.sampler_options();
  // A top-p of 0 keeps one token, but in C a zero stands for the default.
  return {.temperature = own.temperature,
          .top_k = own.top_p == 0 ? 1 : own.top_k,
          .top_p = own.top_p,
          .repetition_penalty = own.repetition_penalty};
}

const rt_tokenizer* rt_generator_tokenizer(const rt_generator* generator) {
  return generator != nullptr ? &generator->tokenizer : nullptr;
}

size_t rt_generator_position(const rt_generator* generator) {
  return generator != nullptr ? generator->generator.session().position() : 0;
}

const char* rt_generator_isa(const rt_generator* generator) {
  return generator != nullptr ? to_c(generator->generator.session().isa()) : "";
}

size_t rt_generator_threads(const rt_generator* generator) {
  return generator != nullptr ? generator->generator.session().threads() : 0;
}

rt_code rt_sampler_create(const rt_sampler_options* options, rt_sampler** sampler,
                          rt_error* error) {
  RT_NOT_NULL(sampler);
  *sampler = nullptr;
  return attempt(error,
                 [&] { return hand_over(Sampler::create(sampler_options(options)), sampler); });
}

void rt_sampler_destroy(rt_sampler* sampler) { delete sampler; }

rt_code rt_sampler_sample(rt_sampler* sampler, const float* logits, size_t count, int64_t* id,
                          rt_error* error) {
  return rt_sampler_sample_after(sampler, nullptr, 0, logits, count, id, error);
}

rt_code rt_sampler_sample_after(rt_sampler* sampler, const int64_t* earlier, size_t earlier_count,
                                const float* logits, size_t count, int64_t* id, rt_error* error) {
  RT_NOT_NULL(sampler);
  if (earlier_count > 0) RT_NOT_NULL(earlier);
  RT_NOT_NULL(logits);
  RT_NOT_NULL(id);
  const Result<int64_t> chosen = sampler->sampler.sample({logits, count}, {earlier, earlier_count});
  if (chosen.ok()) *id = *chosen;
  return report(chosen.status(), error);
}
