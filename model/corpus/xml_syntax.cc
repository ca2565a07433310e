// Inline XML: each child of the root is a sequence, and each element in it is a span.
#include <expat.h>

#include "model/corpus/syntax.h"

namespace chaintag {
namespace {

// As in <ENAMEX TYPE="PERSON">, an attribute may give it.
std::string_view TypeOfElement(const char* name, const char** attributes) {
  for (; *attributes != nullptr; attributes += 2) {
    const std::string_view key = attributes[0];
    if (key == "TYPE" ||
        ((key == "type" || key == "label") &&
         std::ranges::contains(
             std::array<std::string_view, 6>{"enamex", "entity", "ne", "name", "rs", "span"},
             name)))
      return attributes[1];
  }
  return name;
}

class XmlSyntax final : public Syntax {
 public:
  explicit XmlSyntax(const DataSource& source)
      : needs_labels_(source.purpose.needs_labels), keeps_longest_(source.options.keeps_longest) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char** attributes) {
          Handle(self, &XmlSyntax::Open, TypeOfElement(name, attributes));
        },
        [](void* self, const char* name) { Handle(self, &XmlSyntax::Close, name); });
    XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int size) {
      Handle(self, &XmlSyntax::AddText, {text, text + size});
    });
    // With no handler for them, external entities are never fetched.
    XML_SetEntityDeclHandler(parser_.get(),
                             [](void* self, const char* name, auto... /*definition*/) {
                               Handle(self, &XmlSyntax::RefuseEntity, name);
                             });
    XML_SetSkippedEntityHandler(parser_.get(),
                                [](void* self, const char* name, int /*is_parameter*/) {
                                  Handle(self, &XmlSyntax::RefuseEntity, name);
                                });
  }

  Framing framing() const override { return Framing::kParser; }
  bool HoldsLabels() const override { return false; }

  absl::Status Feed(Cursor& text, bool is_last, std::vector<Record>& records) override {
    records_ = &records;
    if (XML_Parse(parser_.get(), text.rest.data(), static_cast<int>(text.rest.size()),
                  is_last ? 1 : 0) == XML_STATUS_OK)
      return absl::OkStatus();
    text.line = XML_GetCurrentLineNumber(parser_.get());
    return !status_.ok()
               ? status_
               : Invalid("not valid XML: {}", XML_ErrorString(XML_GetErrorCode(parser_.get())));
  }

 private:
  static constexpr size_t kSequenceDepth = 2;

  static void Handle(void* self, absl::Status (XmlSyntax::*handler)(std::string_view),
                     std::string_view text) {
    XmlSyntax& syntax = *static_cast<XmlSyntax*>(self);
    if (!syntax.status_.ok()) return;
    syntax.status_ = (syntax.*handler)(text);
    if (!syntax.status_.ok()) XML_StopParser(syntax.parser_.get(), XML_FALSE);
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): Handle takes members.
  absl::Status RefuseEntity(std::string_view name) {
    return Invalid("the entity {} is not expanded; write its text in its place", Quoted(name));
  }

  absl::Status Open(std::string_view type) {
    constexpr size_t kDeepest = 64;
    if (++depth_ > kDeepest)
      return TooLarge("the XML is nested deeper than the limit of {}", kDeepest);
    if (depth_ == kSequenceDepth) record_.line = XML_GetCurrentLineNumber(parser_.get());
    if (depth_ > kSequenceDepth)
      open_.push_back({text_.size(), 0, record_.sequence.storage.Keep(type)});
    // HTML's and TEI's line breaks.
    return type == "br" || type == "lb" ? AddText(" ") : absl::OkStatus();
  }

  // A line break and its indent are one space.
  absl::Status AddText(std::string_view text) {
    if (depth_ < kSequenceDepth) {
      return TrimSpace(text).empty() ? absl::OkStatus()
                                     : Invalid(
                                           "text lies directly in the root, but each sequence "
                                           "needs an element of its own under it");
    }
    for (const char byte : text) {
      const bool is_space = IsBlank(byte) || byte == '\n';
      if (is_space && (text_.empty() || text_.back() == ' ')) continue;
      text_ += is_space ? ' ' : byte;
    }
    return absl::OkStatus();
  }

  absl::Status Close(std::string_view /*name*/) {
    if (depth_ > kSequenceDepth) {
      WrittenSpan span = open_.back();
      open_.pop_back();
      span.end = TrimEnd(text_).size();
      if (span.end > span.start && !TrimSpace(std::string_view(text_).substr(span.start)).empty())
        written_.push_back(span);
    } else if (depth_ == kSequenceDepth) {
      EndSequence();
    }
    --depth_;
    return absl::OkStatus();
  }

  void EndSequence() {
    record_.is_sequence = true;
    const std::string_view text =
        *(record_.sequence.text = record_.sequence.storage.Keep(TrimEnd(text_)));
    if (needs_labels_) {
      absl::StatusOr<CharacterSpans> spans = PlaceSpans(
          text, std::move(written_), {.keeps_longest = keeps_longest_, .in_bytes = true});
      record_.status = spans.status();
      if (spans.ok()) record_.spans.emplace(*std::move(spans)).are_elements = true;
    }
    records_->push_back(std::exchange(record_, {}));
    text_.clear();
    written_.clear();
  }

  const bool needs_labels_;
  const bool keeps_longest_;
  // The text is UTF-8 by now, whatever it declares.
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{
      XML_ParserCreate("UTF-8"), XML_ParserFree};
  absl::Status status_;
  std::vector<Record>* records_ = nullptr;
  size_t depth_ = 0;
  Record record_;
  std::string text_;
  std::vector<WrittenSpan> open_;
  std::vector<WrittenSpan> written_;
};

}  // namespace

MadeSyntax MakeXmlSyntax(const DataSource& source) { return std::make_unique<XmlSyntax>(source); }

}  // namespace chaintag
