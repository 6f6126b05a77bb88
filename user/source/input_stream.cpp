#include "source/input_stream.h"

#include <bzlib.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>
#include <string_view>
#include <vector>

#include "base/failure.h"

namespace rpcscope::source {
namespace {

using Bytes = std::span<const std::uint8_t>;
using Room = std::span<std::uint8_t>;

constexpr std::size_t block_bytes = std::size_t{64} * 1024;

/// Undoes one compressed stream.
class Codec {
  public:
    enum class Result : std::uint8_t { more, stream_ended, corrupt };

    Codec() = default;
    Codec(const Codec&) = delete;
    Codec& operator=(const Codec&) = delete;
    virtual ~Codec() = default;

    /// Shortens both spans by what it has used of them.
    virtual Result step(Bytes& in, Room& out) = 0;
};

class Gzip final : public Codec {
  public:
    Gzip() {
        constexpr int expect_gzip_header = 16;
        if (inflateInit2(&stream_, MAX_WBITS + expect_gzip_header) != Z_OK) throw std::bad_alloc();
    }
    ~Gzip() override { inflateEnd(&stream_); }

    Result step(Bytes& in, Room& out) override {
        stream_.next_in = in.data();
        stream_.avail_in = static_cast<unsigned>(in.size());
        stream_.next_out = out.data();
        stream_.avail_out = static_cast<unsigned>(out.size());
        const int status = inflate(&stream_, Z_NO_FLUSH);
        in = in.last(stream_.avail_in);
        out = out.last(stream_.avail_out);
        if (status == Z_STREAM_END) return Result::stream_ended;
        return status == Z_OK || status == Z_BUF_ERROR ? Result::more : Result::corrupt;
    }

  private:
    z_stream stream_{};
};

class Bzip2 final : public Codec {
  public:
    Bzip2() {
        if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
    }
    ~Bzip2() override { BZ2_bzDecompressEnd(&stream_); }

    Result step(Bytes& in, Room& out) override {
        // The library only reads its input, but does not declare it const.
        stream_.next_in = const_cast<char*>(reinterpret_cast<const char*>(in.data()));
        stream_.avail_in = static_cast<unsigned>(in.size());
        stream_.next_out = reinterpret_cast<char*>(out.data());
        stream_.avail_out = static_cast<unsigned>(out.size());
        const int status = BZ2_bzDecompress(&stream_);
        in = in.last(stream_.avail_in);
        out = out.last(stream_.avail_out);
        if (status == BZ_STREAM_END) return Result::stream_ended;
        return status == BZ_OK ? Result::more : Result::corrupt;
    }

  private:
    bz_stream stream_{};
};

class Zstd final : public Codec {
  public:
    Zstd() : context_(ZSTD_createDCtx()) {
        if (context_ == nullptr) throw std::bad_alloc();
    }
    ~Zstd() override { ZSTD_freeDCtx(context_); }

    Result step(Bytes& in, Room& out) override {
        ZSTD_inBuffer input{in.data(), in.size(), 0};
        ZSTD_outBuffer output{out.data(), out.size(), 0};
        const std::size_t status = ZSTD_decompressStream(context_, &output, &input);
        in = in.subspan(input.pos);
        out = out.subspan(output.pos);
        if (ZSTD_isError(status) != 0) return Result::corrupt;
        return status == 0 ? Result::stream_ended : Result::more;
    }

  private:
    ZSTD_DCtx* context_;
};

struct Format {
    std::string_view name;
    std::unique_ptr<Codec> (*make_codec)() = nullptr;  ///< Null if there is nothing to undo.
};

template <typename Kind>
std::unique_ptr<Codec> make_codec() {
    return std::make_unique<Kind>();
}

Format format_of(Bytes start) {
    const std::string_view text(reinterpret_cast<const char*>(start.data()), start.size());
    if (text.starts_with("\x1f\x8b")) return {"gzip", make_codec<Gzip>};
    if (text.starts_with("BZh")) return {"bzip2", make_codec<Bzip2>};
    // pzstd begins with a skippable frame (RFC 8878, 3.1.2).
    if (text.starts_with("\x28\xb5\x2f\xfd") || text.starts_with("\x50\x2a\x4d\x18")) {
        return {"zstd", make_codec<Zstd>};
    }
    return {};
}

struct CloseFile {
    void operator()(std::FILE* file) const {
        if (file != stdin) (void)std::fclose(file);
    }
};

}  // namespace

class InputStream::Reader {
  public:
    explicit Reader(const std::string& path)
        : name_(path == "-" ? "standard input" : path),
          file_(path == "-" ? stdin : std::fopen(path.c_str(), "rbe")) {
        if (!file_) fail_to_read();
        read_block();
        format_ = format_of(unused_);
    }

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] bool truncated() const { return truncated_; }

    [[nodiscard]] std::optional<std::uint64_t> stored_bytes() const {
        struct stat file {};
        if (fstat(fileno(file_.get()), &file) != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
        return file.st_size;
    }

    void watch(std::function<void(std::uint64_t)> on_read) {
        on_read_ = std::move(on_read);
        on_read_(bytes_read_);
    }

    Bytes peek(std::size_t bytes) {
        if (const std::size_t had = peeked_.size(); had < bytes) {
            peeked_.resize(bytes);
            peeked_.resize(had + produce(Room(peeked_).subspan(had)));
        }
        return Bytes(peeked_).first(std::min(bytes, peeked_.size()));
    }

    std::size_t read(Room buffer) {
        const std::size_t had = std::min(buffer.size(), peeked_.size());
        std::copy_n(peeked_.begin(), had, buffer.begin());
        peeked_.erase(peeked_.begin(), peeked_.begin() + static_cast<std::ptrdiff_t>(had));
        return had + produce(buffer.subspan(had));
    }

  private:
    [[noreturn]] void fail_to_read() const {
        const int error = errno;
        const char* hint = "check the file's name and permissions";
        if (error == EISDIR) hint = "name the files in it";
        if (error == EMFILE) hint = "give fewer files, or raise the limit that 'ulimit -Hn' shows";
        throw Failure(fmt::format("cannot read {}: {}", name_, std::strerror(error)), hint);
    }

    void read_block() {
        unused_ = Bytes(block_).first(std::fread(block_.data(), 1, block_.size(), file_.get()));
        if (std::ferror(file_.get()) != 0) fail_to_read();
        bytes_read_ += unused_.size();
        if (on_read_) on_read_(unused_.size());
    }

    std::size_t produce(Room buffer) {
        std::size_t filled = 0;
        while (filled < buffer.size() && !ended_) {
            if (unused_.empty()) read_block();
            const bool file_ended = unused_.empty();
            const Room room = buffer.subspan(filled, std::min(block_bytes, buffer.size() - filled));
            const std::size_t made = format_.make_codec != nullptr ? decompress(room) : copy(room);
            filled += made;
            // A codec can still hold output when its input has run out.
            ended_ = file_ended && made == 0;
        }
        truncated_ = ended_ && codec_ != nullptr;
        return filled;
    }

    std::size_t copy(Room room) {
        const std::size_t bytes = std::min(room.size(), unused_.size());
        std::copy_n(unused_.begin(), bytes, room.begin());
        unused_ = unused_.subspan(bytes);
        return bytes;
    }

    std::size_t decompress(Room room) {
        if (!codec_ && unused_.empty()) return 0;
        if (!codec_) codec_ = format_.make_codec();
        Room left = room;
        const Codec::Result result = codec_->step(unused_, left);
        if (result == Codec::Result::corrupt) {
            throw Failure(fmt::format("cannot read {}: its {} data is corrupt", name_, format_.name),
                          "copy the file again from where it was made");
        }
        if (result == Codec::Result::stream_ended) codec_.reset();
        return room.size() - left.size();
    }

    std::string name_;
    std::vector<std::uint8_t> block_ = std::vector<std::uint8_t>(block_bytes);
    std::unique_ptr<std::FILE, CloseFile> file_;
    Bytes unused_;  ///< Of `block_`.
    Format format_;
    std::unique_ptr<Codec> codec_;  ///< Null between streams.
    std::vector<std::uint8_t> peeked_;
    std::uint64_t bytes_read_ = 0;
    std::function<void(std::uint64_t)> on_read_;
    bool ended_ = false;
    bool truncated_ = false;
};

InputStream::InputStream(const std::string& path) : reader_(std::make_unique<Reader>(path)) {}
InputStream::InputStream(InputStream&&) noexcept = default;
InputStream& InputStream::operator=(InputStream&&) noexcept = default;
InputStream::~InputStream() = default;

const std::string& InputStream::name() const {
    return reader_->name();
}

std::span<const std::uint8_t> InputStream::peek(std::size_t bytes) {
    return reader_->peek(bytes);
}

std::size_t InputStream::read(std::span<std::uint8_t> buffer) {
    return reader_->read(buffer);
}

bool InputStream::truncated() const {
    return reader_->truncated();
}

std::optional<std::uint64_t> InputStream::stored_bytes() const {
    return reader_->stored_bytes();
}

void InputStream::watch(std::function<void(std::uint64_t)> on_read) {
    reader_->watch(std::move(on_read));
}

}  // namespace rpcscope::source
