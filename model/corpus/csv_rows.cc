#include "model/corpus/csv_rows.h"

#include <csv.h>

#include <algorithm>

namespace chaintag {

void CsvDialect::AppendCell(std::string_view cell, std::string& out) const {
  const auto is_special = [this](char byte) {
    return byte == separator || byte == '"' || byte == '\n' || byte == ',' || byte == ';' ||
           byte == '\t';
  };
  if (!has_quotes || std::ranges::none_of(cell, is_special)) {
    out += cell;
    return;
  }
  const size_t start = out.size();
  out.resize(start + 2 * cell.size() + 2);
  out.resize(start + csv_write(&out[start], out.size() - start, cell.data(), cell.size()));
}

CsvRows::CsvRows(CsvDialect dialect) : parser_(std::make_unique<csv_parser>()) {
  csv_init(parser_.get(), CSV_REPALL_NL);
  csv_set_delim(parser_.get(), dialect.separator);
  // Text has no zero byte.
  csv_set_quote(parser_.get(), dialect.has_quotes ? '"' : 0);
  csv_set_space_func(parser_.get(), [](unsigned char /*byte*/) { return 0; });
}

CsvRows::~CsvRows() { csv_free(parser_.get()); }

absl::Status CsvRows::Feed(std::string_view text, bool is_last, Use use) {
  static constexpr size_t kMostCells = 20'000;  // More than a spreadsheet has.
  const auto end_cell = [](void* bytes, size_t size, void* self) {
    CsvRows& rows = *static_cast<CsvRows*>(self);
    if (rows.count_ == kMostCells)
      rows.status_.Update(TooLarge("a row has more than the limit of {} cells", kMostCells));
    if (!rows.status_.ok()) return;
    if (rows.count_ == rows.cells_.size()) rows.cells_.emplace_back();
    rows.cells_[rows.count_++].assign(static_cast<const char*>(bytes), size);
  };
  const auto end_row = [](int /*terminator*/, void* self) {
    CsvRows& rows = *static_cast<CsvRows*>(self);
    const std::span<const std::string> cells(rows.cells_.data(), std::exchange(rows.count_, 0));
    if (rows.status_.ok()) rows.status_ = (*rows.use_)(cells);
    if (!rows.status_.ok()) return;
    ++rows.line_;
    for (const std::string& cell : cells) rows.line_ += std::ranges::count(cell, '\n');
  };
  use_ = &use;
  // Its buffer grows by this much at a time.
  csv_set_blk_size(parser_.get(), std::max(text.size() + 1, csv_get_buffer_size(parser_.get())));
  // Left to itself, the parser would run `"a" b` on through the rows after it. Strictly, it stops
  // there, but also at the harmless quotation mark of `5" pipe`.
  for (bool is_strict = true; !text.empty() && status_.ok(); is_strict = !is_strict) {
    csv_set_opts(parser_.get(), CSV_REPALL_NL | (is_strict ? CSV_STRICT : 0));
    text.remove_prefix(csv_parse(parser_.get(), text.data(), is_strict ? text.size() : 1, end_cell,
                                 end_row, this));
    if (csv_error(parser_.get()) == CSV_ENOMEM) throw std::bad_alloc();
    if (is_strict && !text.empty() && parser_->quoted != 0)
      status_.Update(
          Invalid("text follows the quotation mark that closes a cell. Put the whole cell in "
                  "quotes, and double those inside it"));
  }
  if (is_last && status_.ok()) {
    csv_set_opts(parser_.get(), CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(parser_.get(), end_cell, end_row, this) != 0)
      status_ = Invalid("a quotation mark opens a cell, and none closes it");
  }
  use_ = nullptr;
  return status_;
}

}  // namespace chaintag
