// The calls of rt::Encoder that give results for places in a text.
#include <algorithm>
#include <array>
#include <map>

#include "rt/encoder.h"
#include "runtime/core/base/error.h"
#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/text/encoder_keys.h"
#include "runtime/tasks/text/encoder_model.h"
#include "runtime/tasks/text/heap.h"
#include "runtime/tasks/text/unicode.h"

namespace rt {
namespace {

using text::EncoderModel;
using text::Rows;
using text::Windows;
using Spans = std::vector<TextSpan>;

// Models for question answering are trained and evaluated with these counts of tokens.
constexpr size_t kAnswerWindow = 384;
constexpr size_t kOverlap = 128;
constexpr size_t kLongestAnswer = 15;

/// Scripts that put no space between words: Thai and Lao, Myanmar, Khmer, kana and Han.
bool is_unspaced(char32_t c) {
  constexpr std::array<std::pair<char32_t, char32_t>, 7> kRanges = {{{0x0E00, 0x0EFF},
                                                                     {0x1000, 0x109F},
                                                                     {0x1780, 0x17FF},
                                                                     {0x3040, 0x30FF},
                                                                     {0x3400, 0x9FFF},
                                                                     {0xF900, 0xFAFF},
                                                                     {0x20000, 0x3FFFF}}};
  return std::ranges::any_of(kRanges,
                             [&](auto range) { return c >= range.first && c <= range.second; });
}

/// Some tokenizers count the space before a word as a part of its token.
TextSpan trimmed(std::string_view text, size_t begin, size_t end) {
  const std::string_view rest =
      text::trim(text.substr(begin, std::max(begin, end) - begin), text::pop_front);
  const auto first = static_cast<size_t>(rest.data() - text.data());
  return {.begin = first, .end = first + text::trim(rest, text::pop_back).size()};
}

/// Whether a token goes on with the word of the one before it. A tokenizer's own word may be all
/// that lies between two spaces, with its punctuation, so the characters count too.
bool continues_word(std::string_view text, const TokenSource& before, const TokenSource& token) {
  if (before.text != token.text || before.word != token.word) return false;
  // The two share a character, or the first is only the space that starts the word.
  const TextSpan last = trimmed(text, before.begin, before.end);
  if (token.begin < before.end || last.begin == last.end) return true;
  std::string_view left = text.substr(0, token.begin);
  std::string_view right = text.substr(token.begin);
  if (left.empty() || right.empty()) return false;
  const auto joins = [](char32_t c) { return text::is_word_character(c) && !is_unspaced(c); };
  return joins(text::pop_back(left)) && joins(text::pop_front(right));
}

/// Shows `visit` the logits of each of these tokens of the first text, which are in order.
template <class Visit>
Status visit_logits(EncoderModel& model, const Windows& windows, std::span<const size_t> tokens,
                    const Visit& visit) {
  std::optional<size_t> present;
  Rows rows;
  for (const size_t token : tokens) {
    const size_t window = windows.best_for(token);
    if (window != present) {
      RT_TRY(model.run(windows.window(window)));
      const Result<Rows> logits = model.token_output(model.logits());
      RT_TRY(logits.status());
      rows = *logits;
      present = window;
    }
    RT_TRY(visit(token, rows[token - windows.shift(window)]));
  }
  return {};
}

/// Joins labelled words into entities, by the schemes IO, BIO, BIOES and BILOU.
class EntityJoiner {
 public:
  void add(TextSpan word) {
    const bool has_role = word.label.size() > 2 && word.label[1] == '-' &&
                          std::string_view("BIESLU").find(word.label[0]) != std::string_view::npos;
    const char role = has_role ? word.label[0] : 'I';
    if (has_role) word.label.erase(0, 2);
    if (word.label == "O") {
      words_ = 0;
      return;
    }
    const bool starts = role == 'B' || role == 'S' || role == 'U';
    if (starts || words_ == 0 || entities_.back().label != word.label) {
      entities_.push_back(std::move(word));
      words_ = 1;
    } else {
      TextSpan& entity = entities_.back();
      entity.end = word.end;
      entity.score += (word.score - entity.score) / static_cast<float>(++words_);
    }
    if (role != 'B' && role != 'I') words_ = 0;
  }
  Spans finish() { return std::move(entities_); }

 private:
  Spans entities_;
  /// Of the last entity, or 0 if that has ended.
  size_t words_ = 0;
};

/// For each token, the span of the word that it belongs to.
std::vector<TextSpan> words_of(std::string_view text, const Encoding& whole,
                               const Windows& windows) {
  std::vector<TextSpan> words(whole.ids.size());
  const std::vector<TokenSource>& sources = whole.sources;
  for (size_t first = windows.begin(), last = first; first < windows.end(); first = ++last) {
    while (last + 1 < windows.end() && continues_word(text, sources[last], sources[last + 1])) {
      ++last;
    }
    const TextSpan word = trimmed(text, sources[first].begin, sources[last].end);
    for (size_t i = first; i <= last; ++i) words[i] = word;
  }
  return words;
}

Result<Spans> label_words(EncoderModel& model, std::string_view text) {
  const Result<Encoding> whole = model.tokenizer().tokenize(text);
  RT_TRY(whole.status());
  const Result<Windows> windows = Windows::create(*whole, 0, model.max_tokens(), kOverlap);
  RT_TRY(windows.status());
  const std::vector<TextSpan> words = words_of(text, *whole, *windows);
  std::vector<size_t> firsts;
  for (size_t i = windows->begin(); i < windows->end(); ++i) {
    if (words[i].begin == words[i].end) continue;
    if (firsts.empty() || words[i].begin >= words[firsts.back()].end) firsts.push_back(i);
  }
  EntityJoiner joiner;
  RT_TRY(visit_logits(model, *windows, firsts, [&](size_t token, std::span<const float> logits) {
    const size_t best = text::best_places(logits, 1)[0];
    joiner.add(
        {words[token].begin, words[token].end, model.label(best), text::softmax(logits)[best]});
    return Status();
  }));
  return joiner.finish();
}

/// The probabilities of the `count` tokens from `first` on. The window's first token, which stands
/// for no answer, takes its share of them.
Result<std::vector<float>> answer_shares(const EncoderModel& model, std::string_view output,
                                         size_t first, size_t count) {
  const Result<Rows> rows = model.token_output(output);
  RT_TRY(rows.status());
  std::vector<float> logits;
  for (size_t i = first; i < first + count; ++i) logits.push_back((*rows)[i][0]);
  if (first > 0) logits.push_back((*rows)[0][0]);
  std::vector<float> shares = text::softmax(logits);
  shares.resize(count);
  return shares;
}

/// Keeps the best score of each place, and of those the `top` highest.
void keep_best(Spans& answers, size_t top) {
  std::map<std::pair<size_t, size_t>, float> places;
  for (const TextSpan& answer : answers) {
    float& best = places[{answer.begin, answer.end}];
    best = std::max(best, answer.score);
  }
  answers.clear();
  for (const auto& [place, best] : places) answers.push_back({place.first, place.second, {}, best});
  std::ranges::stable_sort(answers, std::greater(), &TextSpan::score);
  answers.resize(std::min(top, answers.size()));
}

Result<Spans> find_answers(EncoderModel& model, std::string_view question, std::string_view context,
                           size_t top) {
  const Result<Encoding> whole = model.tokenizer().tokenize_pair(question, context);
  RT_TRY(whole.status());
  const Result<Windows> windows =
      Windows::create(*whole, 1, std::min(model.max_tokens(), kAnswerWindow), kOverlap);
  RT_TRY(windows.status());
  const std::vector<TextSpan> words = words_of(context, *whole, *windows);
  Spans answers;
  for (size_t index = 0; index < windows->count(); ++index) {
    const Encoding window = windows->window(index);
    RT_TRY(model.run(window));
    const size_t count = window.ids.size() - windows->begin() - (words.size() - windows->end());
    const auto starts = answer_shares(model, "start_logits", windows->begin(), count);
    RT_TRY(starts.status());
    const auto ends = answer_shares(model, "end_logits", windows->begin(), count);
    RT_TRY(ends.status());
    const auto own = std::span(words).subspan(windows->begin() + windows->shift(index), count);
    for (size_t first = 0; first < count; ++first) {
      for (size_t last = first; last < std::min(count, first + kLongestAnswer); ++last) {
        TextSpan answer = trimmed(context, own[first].begin, own[last].end);
        answer.score = (*starts)[first] * (*ends)[last];
        if (answer.begin < answer.end) answers.push_back(std::move(answer));
      }
    }
    keep_best(answers, top);
  }
  return answers;
}

/// Of the special tokens that the text spells, only the mask becomes that token. So what lies
/// between the masks is encoded again, as plain text.
Result<Encoding> tokenize_with_mask(const Tokenizer& tokenizer, std::string_view text,
                                    int64_t mask) {
  const Result<Encoding> parsed = tokenizer.tokenize(text, {.parse_special_tokens = true});
  RT_TRY(parsed.status());
  const auto in_text = [&](size_t i) {
    return i < parsed->ids.size() && parsed->sources[i].text == 0;
  };
  const auto is_plain = [&](size_t i) { return in_text(i) && parsed->ids[i] != mask; };
  Encoding result;
  for (size_t i = 0, done = 0; i < parsed->ids.size(); ++i) {
    if (is_plain(i) && is_plain(i + 1)) continue;
    TokenSource source = parsed->sources[i];
    Result<std::vector<int64_t>> ids = std::vector{parsed->ids[i]};
    if (is_plain(i)) {
      source.begin = done;
      source.end = in_text(i + 1) ? std::max(source.end, done) : text.size();
      ids = tokenizer.encode(text.substr(done, source.end - done), {.add_special_tokens = false});
      RT_TRY(ids.status());
    }
    done = std::max(done, source.end);
    result.ids.insert(result.ids.end(), ids->begin(), ids->end());
    result.segment_ids.resize(result.ids.size(), parsed->segment_ids[i]);
    result.sources.resize(result.ids.size(), source);
  }
  return result;
}

Result<std::vector<MaskFill>> predict_masks(EncoderModel& model, std::string_view text,
                                            size_t top) {
  const Tokenizer& tokenizer = model.tokenizer();
  const std::string_view spelling =
      model.metadata(text::kMaskTokenKey).value_or(tokenizer.find("[MASK]") ? "[MASK]" : "<mask>");
  const std::optional<int64_t> mask = tokenizer.find(spelling);
  RT_REQUIRE(mask,
             "the tokenizer has no token {}; if the model labels tokens, convert it with --labels",
             spelling);
  const Result<Encoding> whole = tokenize_with_mask(tokenizer, text, *mask);
  RT_TRY(whole.status());
  const Result<Windows> windows = Windows::create(*whole, 0, model.max_tokens(), kOverlap);
  RT_TRY(windows.status());
  std::vector<size_t> masks;
  for (size_t i = windows->begin(); i < windows->end(); ++i) {
    if (whole->ids[i] == *mask) masks.push_back(i);
  }
  RT_REQUIRE(!masks.empty(), "the text has no mask; write {} where a token is to be filled in",
             spelling);
  std::vector<MaskFill> fills;
  const auto add_fill = [&](size_t token, std::span<const float> logits) {
    const TextSpan place = trimmed(text, whole->sources[token].begin, whole->sources[token].end);
    fills.push_back({.begin = place.begin, .end = place.end});
    const std::vector<float> shares = text::softmax(logits);
    for (const size_t id : text::best_places(logits, top)) {
      const Result<std::string> name =
          tokenizer.decode(std::array{static_cast<int64_t>(id)}, {.skip_special_tokens = false});
      RT_TRY(name.status());
      fills.back().tokens.push_back({id, *name, shares[id]});
    }
    return Status();
  };
  RT_TRY(visit_logits(model, *windows, masks, add_fill));
  return fills;
}

}  // namespace

Result<Spans> Encoder::find_entities(std::string_view text) {
  const StandardFloatMode mode;
  RT_TRY(model_->require(TextTask::FindEntities));
  return text::using_heap([&] { return label_words(*model_, text); });
}

Result<Spans> Encoder::answer(std::string_view question, std::string_view context, size_t top) {
  const StandardFloatMode mode;
  RT_TRY(model_->require(TextTask::Answer));
  return text::using_heap([&] { return find_answers(*model_, question, context, top); });
}

Result<std::vector<MaskFill>> Encoder::fill_masks(std::string_view text, size_t top) {
  const StandardFloatMode mode;
  RT_TRY(model_->require(TextTask::FillMasks));
  return text::using_heap([&] { return predict_masks(*model_, text, top); });
}

}  // namespace rt
