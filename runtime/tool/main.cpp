// The command line of the rt tool.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <exception>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

#include "rt/version.h"
#include "runtime/files/printable.h"
#include "runtime/files/text_file.h"
#include "runtime/platform/process.h"
#include "runtime/tool/commands.h"
#include "runtime/tool/export/export.h"

namespace rt::tool {
namespace {

constexpr int kFailure = 1;
constexpr int kUsage = 2;

using Command = void (*)(const Options&);

CLI::App& add_command(CLI::App& app, Options& options, Command command, const char* name,
                      const char* summary, const std::string& example) {
  CLI::App& parser = *app.add_subcommand(name, summary);
  parser.add_option("model", options.model, "A file made by convert")
      ->type_name("MODEL.rtm")
      ->required();
  parser
      .add_option("--graph,--signature", options.graph,
                  "Of a file with several (default: the first)")
      ->type_name("NAME");
  parser.footer("Example:\n  " + example);
  parser.callback([&options, command] { command(options); });
  return parser;
}

/// A whole number, which K, M, G or T may multiply by a power of 1000.
uint64_t read_amount(const char* flag, const std::string& text) {
  const size_t power = text.empty() ? 0 : std::string_view("KMGT").find(text.back()) + 1;
  const char* end = text.data() + text.size() - (power != 0 ? 1 : 0);
  uint64_t amount = 0;
  const std::from_chars_result read = std::from_chars(text.data(), end, amount);
  bool valid = read.ec == std::errc() && read.ptr == end;
  for (size_t i = 0; i < power; ++i) {
    valid = !__builtin_mul_overflow(amount, 1000, &amount) && valid;
  }
  if (!valid) throw CLI::ValidationError(flag, "give a whole number, such as 500000 or 500K");
  return amount;
}

void add_compute_options(CLI::App& parser, Options& options) {
  parser.add_option("--threads", options.threads, "How many threads compute (default: 1)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  parser.add_option("--isa", options.isa, "Kernel set, such as scalar or avx2 (default: the best)")
      ->type_name("NAME");
  const auto add_limit = [&](const char* name, uint64_t& limit, const char* summary) {
    parser
        .add_option_function<std::string>(
            name, [&limit, name](const std::string& text) { limit = read_amount(name, text); },
            summary)
        ->type_name("N");
  };
  add_limit("--max-memory", options.limits.max_memory_bytes,
            "Refuse a model that needs more bytes, such as 64M; 0 for no limit (default: all "
            "that the machine has)");
  add_limit(
      "--max-work", options.limits.max_work,
      "Refuse a run of more steps, as `rt verify` counts them; 0 for no limit (default: 10T)");
}

/// For the commands that run a model.
void add_run_options(CLI::App& parser, Options& options) {
  add_compute_options(parser, options);
  parser.add_flag_callback(
      "--skip-hash", [&options] { options.limits.check_hash = false; },
      "Do not check the file for changed bytes");
  parser.add_flag("--skip-finite-check", options.skip_finite_check,
                  "Quantize NaN as 0 and infinity as the end of the range, instead of failing");
}

void add_session_options(CLI::App& parser, Options& options) {
  parser
      .add_option("-i,--input", options.inputs,
                  "An .npy, JPEG, PNG, BMP, WebP or TIFF for each input; unnamed ones go in order")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
  add_run_options(parser, options);
  parser.add_flag("--skip-range-check", options.skip_range_check,
                  "Clip an input that is far outside its calibrated range, instead of failing");
  parser.add_option("--seed", options.seed, "For a model that draws random numbers (default: 0)")
      ->type_name("N")
      ->check(CLI::Range(0.0, 0x1p64).description(""));
}

void add_answer_options(CLI::App& parser, Options& options) {
  parser.add_flag("--json", options.json, "Print the classes, boxes or mask as JSON");
  parser
      .add_option("--overlay", options.overlay,
                  "Draw them on the photo, into a .png or .jpg file or into a folder")
      ->type_name("PATH");
  parser.add_option("--top", options.top, "The most classes or boxes to give (default: 5 or 300)")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000).description(""));
  const auto add_fraction = [&](const char* name, std::optional<float>& value,
                                const char* summary) {
    parser.add_option(name, value, summary)
        ->type_name("X")
        ->check(CLI::Range(0.0, 1.0).description(""));
  };
  add_fraction("--threshold", options.threshold,
               "The probability that a box must exceed (default: 0.25 for YOLO, else 0.5)");
  add_fraction("--iou", options.iou,
               "The overlap above which a better box suppresses another (default: 0.45)");
}

void add_tokenize_options(CLI::App& parser, Options& options) {
  TokenizeOptions& own = options.tokenize;
  CLI::Option* text = parser.add_option("-t,--text", own.text, "The text, or the user's message");
  parser.add_option("--text-file", own.file, "A file that holds the text")
      ->type_name("FILE")
      ->excludes(text);
  parser.callback([&options, text] {
    if (text->empty() && !options.tokenize.file) throw CLI::RequiredError("--text or --text-file");
    tokenize(options);
  });
  CLI::Option* chat = parser.add_flag("--chat", options.chat,
                                      "Give the whole prompt, up to the assistant's answer");
  parser.add_option("--system", options.system, "Replaces the model's system prompt")->needs(chat);
  parser
      .add_option("--variables", options.generation.chat.variables,
                  R"(For the chat template, such as {"enable_thinking": false})")
      ->type_name("JSON")
      ->needs(chat);
  parser.add_option("--pair", own.pair, "A second text, which is read after the first")
      ->excludes(chat);
  parser.add_option("--max-tokens", own.encoding.max_tokens, "Truncate to this many tokens")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000'000).description(""))
      ->excludes(chat);
  parser
      .add_flag("--parse-special", own.encoding.parse_special_tokens,
                "Let the text give special tokens, such as [MASK]")
      ->excludes(chat);
  parser.add_flag("--json", options.json, "Print JSON, with the offsets");
}

CLI::App& add_encoder_command(CLI::App& app, Options& options, Command command, const char* name,
                              const char* summary, const std::string& example) {
  CLI::App& parser = add_command(app, options, command, name, summary, example);
  // An option that takes a list would split a text in brackets at its commas.
  const auto add_texts = [&](const char* flag, TextSource source, const char* meaning) {
    const auto add = [&options, source](const std::string& given) {
      options.encoder.texts.emplace_back(given, source);
    };
    parser.add_option_function<std::string>(flag, add, meaning)
        ->type_name(source == TextSource::Argument ? "TEXT" : "FILE")
        ->trigger_on_parse();
  };
  add_texts(command == rerank ? "-t,--text,--document" : "-t,--text", TextSource::Argument,
            "A text; repeat the flag for several");
  add_texts("--text-file", TextSource::File, "A file that holds one text");
  add_texts("--lines", TextSource::Lines, "A file with a text on each line that is not blank");
  add_run_options(parser, options);
  parser.add_flag("--json", options.json, "Print JSON");
  parser.callback([&options, command] {
    if (options.encoder.texts.empty()) throw CLI::RequiredError("--text, --text-file or --lines");
    command(options);
  });
  return parser;
}

void add_encoder_commands(CLI::App& app, Options& options) {
  const auto add_top = [&](CLI::App& parser, const char* summary) {
    parser.add_option("--top", options.top, summary)
        ->type_name("N")
        ->check(CLI::Range(1, 1'000'000).description(""));
  };
  EncoderOptions& own = options.encoder;
  add_encoder_command(app, options, embed, "embed", "Give a vector for each text",
                      "rt embed model.rtm --text 'A kitten naps.' --json")
      .add_option("--prompt-name", own.prompt_name,
                  "The model's prompt, such as query, in place of its default one")
      ->type_name("NAME");

  CLI::App& classifier =
      add_encoder_command(app, options, classify, "classify",
                          "Give a text's classes, entities, answers or masked words",
                          "rt classify model.rtm --text 'A fine film.'");
  CLI::Option* pair =
      classifier.add_option("--pair", own.pair, "A second text, which is read after each text");
  classifier.add_option("--question", own.question, "To be answered from each text")
      ->excludes(pair);
  add_top(classifier, "The most to give (default: all classes, 1 answer, 5 tokens for a mask)");

  CLI::App& ranker = add_encoder_command(app, options, rerank, "rerank",
                                         "Sort texts by how well they match a query",
                                         "rt rerank model.rtm --query 'tides' --lines notes.txt");
  ranker.add_option("-q,--query", own.query, "What to look for")->required();
  add_top(ranker, "The most texts to give (default: all)");
}

/// For `generate` and `chat`.
void add_decoding_options(CLI::App& parser, Options& options, const char* max_tokens) {
  const auto add_number = [&](const char* name, auto& value, double least, double most,
                              const char* summary) {
    parser.add_option(name, value, summary)
        ->type_name("N")
        ->check(CLI::Range(least, most).description(""));
  };
  GenerateOptions& generation = options.generation;
  parser.add_option("--system", options.system, "Replaces the model's system prompt");
  parser
      .add_option("--variables", generation.chat.variables,
                  R"(For the chat template, such as {"enable_thinking": false})")
      ->type_name("JSON");
  add_number("--max-tokens", options.max_new_tokens, 1, 1e9, max_tokens);
  parser
      .add_option_function<std::string>(
          "--stop", [&generation](const std::string& text) { generation.stop.push_back(text); },
          "End before this text; may be given several times")
      ->trigger_on_parse();
  parser.add_flag("--ignore-eos", generation.ignore_end, "Go on after an end token");
  add_number("--temperature", options.temperature, 0, 1e6,
             "Higher is more random; 0 takes the likeliest token (default: the model's, or 0)");
  add_number("--top-k", options.top_k, 0, 1e9,
             "Draw from the N likeliest; 0 for all (default: the model's, or 0)");
  add_number(
      "--top-p", options.top_p, 0, 1,
      "Draw from the likeliest that add up to this probability (default: the model's, or 1)");
  add_number("--repetition-penalty", options.repetition_penalty, 1e-6, 1e6,
             "Above 1, tokens that came before are less likely (default: the model's, or 1)");
  add_number("--seed", generation.sampler.seed, 0, 0x1p64,
             "The same seed gives the same text (default: 0)");
  parser.add_flag_callback(
      "--no-prompt-lookup", [&generation] { generation.prompt_lookup = false; },
      "Do not guess tokens from the text so far, which changes only the speed");
  add_run_options(parser, options);
}

void add_generate_options(CLI::App& parser, Options& options) {
  CLI::Option* prompt = parser.add_option("-p,--prompt", options.prompt,
                                          "The text to continue, or the user's message");
  parser.add_option("--prompt-file", options.prompt_file, "A text file that holds the prompt")
      ->type_name("FILE")
      ->excludes(prompt);
  parser.callback([&options, prompt] {
    if (prompt->empty() && !options.prompt_file) {
      throw CLI::RequiredError("--prompt or --prompt-file");
    }
    generate(options);
  });
  CLI::Option* as_chat =
      parser.add_flag("--chat", options.chat, "Answer the prompt as an assistant");
  parser
      .add_flag("--parse-special", options.generation.parse_special_tokens,
                "Let the prompt give special tokens, such as <|im_end|>")
      ->excludes(as_chat);
  add_decoding_options(parser, options, "The most to generate (default: 256)");
  for (const char* name : {"--system", "--variables"}) parser.get_option(name)->needs(as_chat);
  parser.add_flag("--json", options.json, "Print JSON, with the speeds");
}

void add_transcribe_options(CLI::App& parser, Options& options) {
  TranscribeOptions& own = options.speech.transcription;
  parser.add_option("sound", options.speech.sound, "A WAV, FLAC, Ogg or MP3 file, or /dev/stdin")
      ->type_name("SOUND")
      ->required();
  parser.add_option("--language", own.language, "Such as de or German (default: detected)")
      ->type_name("CODE");
  parser.add_flag("--translate", own.translate, "Give English, whatever is spoken");
  parser.add_flag("--timestamps", own.timestamps, "Give the times of each segment");
  CLI::Option* format =
      parser.add_option("--format", options.speech.format, "Plain text, or subtitles")
          ->transform(CLI::IsMember({"text", "srt", "vtt"}, CLI::ignore_case));
  parser.add_flag("--json", options.json, "Print JSON, with the segments, tokens and time")
      ->excludes(format);
  parser
      .add_option("--no-speech-threshold", own.no_speech_threshold,
                  "The probability of no speech above which a window may be skipped (default: 0.6)")
      ->type_name("X")
      ->check(CLI::Range(0.0, 1.0).description(""));
  parser.add_flag("--keep-repetition", own.keep_repetition,
                  "Keep all of a phrase that the model repeats without end");
  add_run_options(parser, options);
}

/// A board's rt is spared the sources that this command carries.
void add_export_command([[maybe_unused]] CLI::App& app) {
#ifdef RT_HAS_EXPORT
  const auto options = std::make_shared<ExportOptions>();
  CLI::App& parser = *app.add_subcommand("export", "Write models as plain sources for firmware");
  parser.add_option("model", options->models, "Files made by convert")
      ->type_name("MODEL.rtm")
      ->required();
  parser.add_option("-o,--output-dir", options->folder, "A new or empty folder")
      ->type_name("DIR")
      ->required();
  parser.add_option("--name", options->names, "Of each model in C and C++ (default: its file's)")
      ->type_name("NAME")
      ->allow_extra_args(false);
  parser.footer("Example:\n  rt export keywords.rtm -o libraries/keywords");
  parser.callback([options] { export_sources(*options); });
#endif
}

void add_commands(CLI::App& app, Options& options) {
  CLI::App& run_parser = add_command(app, options, run, "run",
                                     "Run a model on .npy files, a photo or a folder of photos",
                                     "rt run model.rtm --input x=photo.npy --output-dir out");
  add_session_options(run_parser, options);
  run_parser.add_option("-o,--output-dir", options.output_dir, "For output_0.npy, output_1.npy...")
      ->type_name("DIR");
  run_parser.callback([&options] {
    const auto is_array = [](const std::string& file) { return file.ends_with(".npy"); };
    if (options.output_dir.empty() && std::ranges::all_of(options.inputs, is_array)) {
      throw CLI::RequiredError("Unless an input is an image, --output-dir");
    }
    run(options);
  });
  run_parser.add_flag("--stream", options.stream,
                      "Run once for each entry along an extra first axis of the files, keeping "
                      "the state, and stack the outputs");
  add_answer_options(run_parser, options);

  CLI::App& bench_parser = add_command(app, options, bench, "bench",
                                       "Time a model; without --input, at its largest shapes",
                                       "rt bench model.rtm --threads 2 --profile");
  add_session_options(bench_parser, options);
  bench_parser.add_option("--runs", options.runs, "How many runs to time (default: a second's)")
      ->type_name("N")
      ->check(CLI::Range(1, 100'000'000).description(""));
  bench_parser.add_flag("--profile", options.profile, "Also time each operator");
  bench_parser.add_flag("--json", options.json, "Print JSON");

  add_command(app, options, inspect, "inspect", "Show a model's inputs, outputs and operators",
              "rt inspect model.rtm --json")
      .add_flag("--json", options.json, "Print JSON");

  CLI::App& verify_parser = add_command(app, options, verify, "verify",
                                        "Check a whole file for damage, and tell what it needs",
                                        "rt verify model.rtm --max-memory 64M");
  add_compute_options(verify_parser, options);
  verify_parser.add_flag("--json", options.json, "Print JSON");

  add_tokenize_options(add_command(app, options, tokenize, "tokenize",
                                   "Show the tokens of a text or of a chat prompt",
                                   "rt tokenize model.rtm --chat --text 'What is a tide?'"),
                       options);

  add_encoder_commands(app, options);

  add_generate_options(
      add_command(app, options, generate, "generate", "Generate text with a language model",
                  "rt generate model.rtm --chat --prompt 'What is a tide?'"),
      options);

  CLI::App& chat_parser =
      add_command(app, options, chat, "chat", "Talk with a language model, a message on each line",
                  "rt chat model.rtm --system 'Be brief.'");
  add_decoding_options(chat_parser, options, "The most in each answer (default: 1024)");
  chat_parser.add_flag("--json", options.json, "Print a line of JSON for each answer");

  add_transcribe_options(add_command(app, options, transcribe, "transcribe",
                                     "Turn speech into text with a Whisper model",
                                     "rt transcribe whisper.rtm talk.mp3 --format srt"),
                         options);

  add_export_command(app);

  std::string examples = "Examples:";
  for (const CLI::App* parser : app.get_subcommands({})) {
    const std::string footer = parser->get_footer();
    examples += footer.substr(footer.find('\n'));
  }
  app.footer(examples);
}

/// An argument that came from a file may start with that file's byte-order mark.
void drop_byte_order_marks(CLI::App& app) {
  const auto drop = [](std::string text) {
    if (text.starts_with(io::kByteOrderMark)) text.erase(0, io::kByteOrderMark.size());
    return text;
  };
  for (CLI::App* command : app.get_subcommands({})) {
    for (CLI::Option* option : command->get_options()) option->transform(drop);
  }
}

/// What to add to the parser's own complaint.
std::string advice(const CLI::App& app) {
  std::string text;
  if (app.get_subcommands().empty()) {
    for (const CLI::App* command : app.get_subcommands({})) {
      text += (text.empty() ? "the commands are " : ", ") + command->get_name();
    }
    return text + "; see 'rt --help'";
  }
  const CLI::App& command = *app.get_subcommands()[0];
  const auto is_file = [](const std::string& word) { return !word.starts_with('-'); };
  const std::vector<std::string> stray = app.remaining(true);
  if (command.get_option_no_throw("--input") != nullptr && !stray.empty() &&
      std::ranges::all_of(stray, is_file)) {
    text = "put --input before each file; ";
  }
  return text + "see 'rt " + command.get_name() + " --help'";
}

int execute(const std::vector<std::string>& arguments) {
  Options options;
  CLI::App app("Runs, times, inspects and verifies .rtm models.", "rt");
  app.set_version_flag("--version", std::string("rt ") + version());
  // On Windows, a path that starts with a slash would otherwise count as a flag.
  app.allow_windows_style_options(false);
  app.require_subcommand(0, 1);
  add_commands(app, options);
  drop_byte_order_marks(app);
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::fprintf(stderr, "rt: %s; %s\n", error.what(), advice(app).c_str());
    return kUsage;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::runtime_error("cannot write to standard output; check where it leads");
  }
  return 0;
}

}  // namespace
}  // namespace rt::tool

int main(int argc, char** argv) {
  try {
    return rt::tool::execute(rt::platform::start_process(argc, argv));
  } catch (const std::bad_alloc&) {
    std::fputs("rt: out of memory; use smaller inputs, or convert with smaller bounds\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rt: %s\n", rt::io::printable_lines(error.what()).c_str());
  }
  return rt::tool::kFailure;
}
