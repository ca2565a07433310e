#include "model/corpus/byte_source.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <optional>
#include <vector>

#include "model/core/file.h"

namespace chaintag {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10;

class PlainSource final : public ByteSource {
 public:
  explicit PlainSource(File file) : ByteSource(file.name()), file_(std::move(file)) {}

  // The first bytes, enough to hold any signature. Next gives them again.
  absl::StatusOr<std::string_view> Peek() {
    constexpr size_t kLongestSignature = 4;
    while (peeked_ < kLongestSignature && (peeked_ == 0 || chunk_[peeked_ - 1] != '\n')) {
      CHAINTAG_ASSIGN(const size_t count, file_.ReadSome(std::span(chunk_).subspan(peeked_)));
      if (count == 0) break;
      peeked_ += count;
    }
    return std::string_view(chunk_.data(), peeked_);
  }

  absl::StatusOr<std::string_view> Next() override {
    if (peeked_ != 0) return std::string_view(chunk_.data(), std::exchange(peeked_, 0));
    CHAINTAG_ASSIGN(const size_t count, file_.ReadSome(chunk_));
    return std::string_view(chunk_.data(), count);
  }

 private:
  File file_;
  std::vector<char> chunk_ = std::vector<char>(kChunkBytes);
  size_t peeked_ = 0;
};

class CompressedSource : public ByteSource {
 public:
  explicit CompressedSource(std::unique_ptr<ByteSource> source)
      : ByteSource(source->name()), source_(std::move(source)) {}

  absl::StatusOr<std::string_view> Next() final {
    while (true) {
      if (input_.empty() && !more_waiting_) {
        CHAINTAG_ASSIGN(input_, source_->Next());
        if (input_.empty() && at_stream_end_) return input_;
        if (input_.empty()) return Invalid("{}: the compressed data is cut short", name());
      }
      const std::optional<Progress> progress = Inflate(input_, chunk_);
      if (!progress) return Invalid("{}: the compressed data is damaged", name());
      input_.remove_prefix(progress->read);
      at_stream_end_ = progress->at_stream_end;
      more_waiting_ = !at_stream_end_ && progress->written == chunk_.size();
      if (progress->written != 0) return std::string_view(chunk_.data(), progress->written);
    }
  }

 protected:
  struct Progress {
    size_t read;
    size_t written;
    bool at_stream_end;  // Another stream may follow.
  };
  virtual std::optional<Progress> Inflate(std::string_view input, std::span<char> output) = 0;

 private:
  std::unique_ptr<ByteSource> source_;
  std::vector<char> chunk_ = std::vector<char>(kChunkBytes);
  std::string_view input_;
  bool at_stream_end_ = false;
  bool more_waiting_ = false;
};

class GzipSource final : public CompressedSource {
 public:
  explicit GzipSource(std::unique_ptr<ByteSource> source) : CompressedSource(std::move(source)) {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~GzipSource() override { inflateEnd(&stream_); }

 private:
  std::optional<Progress> Inflate(std::string_view input, std::span<char> output) override {
    // Tapes and block devices pad a file with zeros.
    if (stream_.total_in == 0 && input.starts_with('\0'))
      return Progress{std::min(input.find_first_not_of('\0'), input.size()), 0, true};
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = output.size();
    const int code = inflate(&stream_, Z_NO_FLUSH);
    if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR) return std::nullopt;
    if (code == Z_STREAM_END) inflateReset(&stream_);
    return Progress{input.size() - stream_.avail_in, output.size() - stream_.avail_out,
                    code == Z_STREAM_END};
  }

  z_stream stream_{};
};

class ZstdSource final : public CompressedSource {
 public:
  explicit ZstdSource(std::unique_ptr<ByteSource> source) : CompressedSource(std::move(source)) {
    ZSTD_DCtx_setParameter(stream_.get(), ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

 private:
  std::optional<Progress> Inflate(std::string_view input, std::span<char> output) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const size_t code = ZSTD_decompressStream(stream_.get(), &out, &in);
    if (ZSTD_isError(code) != 0) return std::nullopt;
    return Progress{in.pos, out.pos, code == 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> stream_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

absl::StatusOr<std::unique_ptr<ByteSource>> ByteSource::Open(const std::string& path) {
  CHAINTAG_ASSIGN(File file, File::OpenToRead(path));
  auto plain = std::make_unique<PlainSource>(std::move(file));
  CHAINTAG_ASSIGN(const std::string_view start, plain->Peek());
  if (start.starts_with("\x1F\x8B")) return std::make_unique<GzipSource>(std::move(plain));
  // pzstd begins with a frame to skip.
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("P*M\x18"))
    return std::make_unique<ZstdSource>(std::move(plain));
  return plain;
}

}  // namespace chaintag
