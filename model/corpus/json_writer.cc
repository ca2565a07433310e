#include "model/corpus/json_writer.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace chaintag {

namespace {

template <class T>
void AppendNumber(T value, std::string& out) {
  std::array<char, 32> text;
  const char* end = std::to_chars(text.begin(), text.end(), value).ptr;
  out += std::isfinite(value) ? std::string_view(text.data(), end) : "null";
}

}  // namespace

void AppendJsonNumber(float value, std::string& out) { AppendNumber(value, out); }

void AppendJsonString(std::string_view text, std::string& out) {
  const auto needs_escape = [](uint8_t byte) { return byte < ' ' || byte == '"' || byte == '\\'; };
  if (std::none_of(text.begin(), text.end(), needs_escape)) {
    ((out += '"') += text) += '"';
  } else {
    out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

bool IsResultField(std::string_view name) {
  static constexpr std::array<std::string_view, 17> kFields{"offsets",
                                                            "utf16_offsets",
                                                            "multiword_tokens",
                                                            "sentences",
                                                            "byte_offsets",
                                                            "spans",
                                                            "confidence",
                                                            "log_probability",
                                                            "log_partition",
                                                            "constraint_log_probability",
                                                            "score",
                                                            "coverage",
                                                            "marginals",
                                                            "edge_marginals",
                                                            "nbest",
                                                            "explain",
                                                            "error"};
  return std::find(kFields.begin(), kFields.end(), name) != kFields.end();
}

// Writes straight to text, since building a tree first would take longer than tagging. Every value
// is followed by a comma, which closing a list or an object takes back.
class JsonWriter::Members {
 public:
  Members(const JsonWriter& writer, const Sequence& sequence, const Result& result,
          std::string& out)
      : model_(writer.model_),
        quoted_labels_(writer.quoted_labels_),
        sequence_(sequence),
        result_(result),
        out_(out) {}

  void Write(const Options& options) {
    Key("labels").Labels(result_.labels);
    if (sequence_.text) WriteTokens(options);
    if (options.spans && model_.labels.scheme() != Scheme::kNone) {
      Key("spans").List(result_.spans,
                        [&](const Span& span) { WriteSpan(span, options.confidence); });
    }
    if (options.confidence) Key("confidence").List(result_.confidence, [&](float p) { Number(p); });
    Optional("log_probability", result_.log_probability);
    Optional("log_partition", result_.log_partition);
    Optional("constraint_log_probability", result_.constraint_log_probability);
    Optional("score", result_.score);
    Optional("coverage", result_.coverage);
    if (options.marginals) WriteMarginals();
    if (options.edge_marginals) WriteEdgeMarginals();
    if (options.nbest != 0) {
      Key("nbest").List(result_.nbest, [&](const RankedPath& path) {
        Open('{').Key("labels").Labels(path.labels);
        Key("log_probability").Number(path.log_probability).Close('}');
      });
    }
    if (options.explain)
      Key("explain").List(result_.explanations,
                          [&](const Explanation& why) { WriteExplanation(why); });
  }

  Members& Key(std::string_view name) {
    ((out_ += '"') += name) += "\":";
    return *this;
  }
  Members& String(std::string_view text) {
    AppendJsonString(text, out_);
    return Open(',');
  }
  Members& Close(char bracket) {
    if (out_.back() == ',') out_.pop_back();
    return Open(bracket).Open(',');
  }

 private:
  Members& Open(char bracket) {
    out_ += bracket;
    return *this;
  }
  Members& LabelKey(Label label) {
    out_ += quoted_labels_[label];
    out_.back() = ':';
    return *this;
  }
  template <class T>
  Members& Number(T value) {
    AppendNumber(value, out_);
    return Open(',');
  }
  template <class Items, class WriteItem>
  void List(const Items& items, const WriteItem& write) {
    Open('[');
    for (const auto& item : items) write(item);
    Close(']');
  }
  void Labels(const std::vector<Label>& labels) {
    List(labels, [&](Label label) { out_ += quoted_labels_[label]; });
  }
  void Pair(uint32_t start, uint32_t end) { Open('[').Number(start).Number(end).Close(']'); }
  void Optional(std::string_view name, const std::optional<double>& value) {
    if (value) Key(name).Number(*value);
  }

  void WriteTokens(const Options& options) {
    Key("tokens").Open('[');
    for (size_t position = 0; position < result_.tokens.size(); ++position)
      String(result_.WordAt(*sequence_.text, position));
    Close(']');
    Key("offsets").List(result_.tokens,
                        [&](const TextRange& token) { Pair(token.start, token.end); });
    Key("byte_offsets").List(result_.tokens, [&](const TextRange& token) {
      Pair(token.byte_start, token.byte_end);
    });
    if (options.utf16_offsets) {
      Key("utf16_offsets").List(result_.utf16_offsets, [&](const Utf16Range& token) {
        Pair(token.start, token.end);
      });
    }
    if (!result_.multiword_tokens.empty()) {
      Key("multiword_tokens").List(result_.multiword_tokens, [&](const Span& token) {
        Pair(token.start, token.end);
      });
    }
    if (options.sentences) {
      Key("sentences").List(result_.sentences, [&](const Span& sentence) {
        Open('{').WritePlace(sentence);
        Close('}');
      });
    }
  }

  void WritePlace(const Span& span) {
    Key("start").Number(span.start).Key("end").Number(span.end);
    if (model_.input.columns != 0)
      Key("text").String(SpanText(model_, sequence_, result_, span, scratch_));
    if (!sequence_.text) return;
    const TextRange range = RangeOf(span, result_);
    Key("offsets").Pair(range.start, range.end);
    Key("byte_offsets").Pair(range.byte_start, range.byte_end);
    if (const std::vector<Utf16Range>& units = result_.utf16_offsets; !units.empty())
      Key("utf16_offsets").Pair(units[span.start].start, units[span.end - 1].end);
  }

  void WriteSpan(const Span& span, bool with_confidence) {
    Open('{').Key("type").String(model_.labels.TypeOf(result_.labels[span.start]));
    WritePlace(span);
    if (with_confidence) Key("confidence").Number(span.confidence);
    Close('}');
  }

  void WriteMarginals() {
    Key("marginals").Open('[');
    for (size_t position = 0; position < result_.marginals.size(); ++position) {
      Open('{');
      for (const auto [label, probability] : result_.marginals[position])
        LabelKey(label).Number(probability);
      Close('}');
    }
    Close(']');
  }

  void WriteEdgeMarginals() {
    Key("edge_marginals").Open('[');
    for (size_t pair = 0; pair < result_.edge_marginals.size(); ++pair) {
      const std::span<const EdgeProbability> edges = result_.edge_marginals[pair];
      Open('{');
      for (size_t i = 0; i < edges.size(); ++i) {
        if (i == 0 || edges[i - 1].from != edges[i].from) LabelKey(edges[i].from).Open('{');
        LabelKey(edges[i].to).Number(edges[i].probability);
        if (i + 1 == edges.size() || edges[i + 1].from != edges[i].from) Close('}');
      }
      Close('}');
    }
    Close(']');
  }

  void WriteExplanation(const Explanation& why) {
    Open('{').Key("runner_up");
    out_ += why.runner_up ? std::string_view(quoted_labels_[*why.runner_up]) : "null,";
    Key("features").List(why.reasons, [&](const Reason& reason) {
      Open('{').Key("name").String(reason.feature).Key("weight").Number(reason.weight);
      Key("meaning").String(reason.meaning).Close('}');
    });
    Close('}');
  }

  const ModelInfo& model_;
  const std::vector<std::string>& quoted_labels_;
  const Sequence& sequence_;
  const Result& result_;
  std::string& out_;
  std::string scratch_;
};

JsonWriter::JsonWriter(const ModelInfo& model) : model_(model) {
  for (const std::string& label : model.labels.names()) {
    AppendJsonString(label, quoted_labels_.emplace_back());
    quoted_labels_.back() += ',';
  }
}

void JsonWriter::Append(const Record& record, const Options& options, const Result& result,
                        std::string& out) const {
  (out += '{') += record.echo;
  Members members(*this, record.sequence, result, out);
  if (result.status.ok()) {
    members.Write(options);
  } else {
    members.Key("error").String(MessageOf(result.status));
  }
  members.Close('}');
  out.pop_back();
}

}  // namespace chaintag
