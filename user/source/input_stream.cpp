#include "source/input_stream.h"

#include <archive.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <zstd_errors.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>
#include <string_view>
#include <utility>
#include <vector>

#include "base/failure.h"

namespace rpcscope::source {
namespace {

using Bytes = std::span<const std::uint8_t>;
using Room = std::span<std::uint8_t>;
using Block = std::array<std::uint8_t, std::size_t{64} * 1024>;
using Archive = std::unique_ptr<archive, int (*)(archive*)>;

Archive new_archive() {
    Archive made(archive_read_new(), archive_read_free);
    if (!made) throw std::bad_alloc();
    return made;
}

/// Takes its whole input for one entry.
Archive new_decompressor() {
    static const auto filters = [] {
        std::vector all{archive_read_support_filter_bzip2, archive_read_support_filter_lz4,
                        archive_read_support_filter_xz, archive_read_support_filter_zstd};
        // A filter that libarchive was built without would start a program, and says so with a warning.
        std::erase_if(all, [](auto support) { return support(new_archive().get()) != ARCHIVE_OK; });
        return all;
    }();
    Archive made = new_archive();
    for (const auto support : filters) support(made.get());
    archive_read_support_format_empty(made.get());
    archive_read_support_format_raw(made.get());
    return made;
}

/// libarchive's own gzip filter never verifies the checksum, so it would pass damaged data as good.
struct Gzip {
    Gzip() {
        constexpr int expect_gzip_header = 16;
        if (inflateInit2(&stream, MAX_WBITS + expect_gzip_header) != Z_OK) throw std::bad_alloc();
    }
    Gzip(const Gzip&) = delete;
    Gzip& operator=(const Gzip&) = delete;
    ~Gzip() { inflateEnd(&stream); }

    z_stream stream{};
    Block output{};
};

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
        if (!file_) fail_to_read(errno);
        stored_ = read_block();
        if (read_error_ != 0) fail_to_read(read_error_);
        if (stored_.size() >= 2 && stored_[0] == 0x1f && stored_[1] == 0x8b) gzip_ = std::make_unique<Gzip>();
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
        if (peeked_.empty()) return produce(buffer);
        const std::size_t had = std::min(buffer.size(), peeked_.size());
        std::copy_n(peeked_.begin(), had, buffer.begin());
        peeked_.erase(peeked_.begin(), peeked_.begin() + static_cast<std::ptrdiff_t>(had));
        return had + produce(buffer.subspan(had));
    }

  private:
    [[noreturn]] void fail_to_read(int error) const {
        const char* hint = "check the file's name and permissions";
        if (error == EISDIR) hint = "name the files in it";
        if (error == EMFILE) hint = "give fewer files, or raise the limit that 'ulimit -Hn' shows";
        throw Failure(fmt::format("cannot read {}: {}", name_, std::strerror(error)), hint);
    }

    [[noreturn]] void fail_to_decompress(const char* message) const {
        const std::string_view cause = message != nullptr ? message : "no cause is given";
        if (cause.ends_with(ZSTD_getErrorString(ZSTD_error_frameParameter_windowTooLarge))) {
            throw Failure(fmt::format("cannot read {}: its zstd window is over the limit of 128 MiB", name_),
                          "let zstd undo it: zstd -dc --long=31 FILE | rpcscope report -");
        }
        throw Failure(fmt::format("cannot read {}: its compressed data is corrupt ({})", name_, cause),
                      "copy the file again from where it was made");
    }

    /// Leaves an error in `read_error_`, since an exception cannot pass through libarchive.
    Bytes read_block() {
        if (!stored_.empty()) return std::exchange(stored_, {});
        const std::size_t bytes = std::fread(block_->data(), 1, block_->size(), file_.get());
        if (std::ferror(file_.get()) != 0) read_error_ = errno;
        file_ended_ = bytes == 0;
        bytes_read_ += bytes;
        if (on_read_) on_read_(bytes);
        return Bytes(*block_).first(bytes);
    }

    static la_ssize_t supply(archive* /*asker*/, void* self, const void** block) {
        const Bytes bytes = static_cast<Reader*>(self)->read_block();
        *block = bytes.data();
        return std::ssize(bytes);
    }

    std::size_t produce(Room buffer) {
        std::size_t filled = 0;
        while (filled < buffer.size() && !ended_) {
            if (ready_.empty()) gzip_ ? inflate_more() : extract_more();
            if (read_error_ != 0) fail_to_read(read_error_);
            const std::size_t bytes = std::min(buffer.size() - filled, ready_.size());
            std::copy_n(ready_.data(), bytes, buffer.data() + filled);
            ready_ = ready_.subspan(bytes);
            filled += bytes;
        }
        return filled;
    }

    void extract_more() {
        int status = ARCHIVE_OK;
        if (!archive_) {
            archive_ = new_decompressor();
            archive_entry* entry = nullptr;
            status = archive_read_open(archive_.get(), this, nullptr, supply, nullptr);
            if (status == ARCHIVE_OK) status = archive_read_next_header(archive_.get(), &entry);
        }
        const void* data = nullptr;
        std::size_t size = 0;
        la_int64_t offset = 0;
        if (status == ARCHIVE_OK) status = archive_read_data_block(archive_.get(), &data, &size, &offset);
        if (status == ARCHIVE_OK) {
            ready_ = {static_cast<const std::uint8_t*>(data), size};
            return;
        }
        ended_ = true;
        truncated_ = status != ARCHIVE_EOF && file_ended_;
        if (truncated_) return;
        if (status != ARCHIVE_EOF) fail_to_decompress(archive_error_string(archive_.get()));
        if (std::cmp_less(archive_filter_bytes(archive_.get(), -1), bytes_read_))
            fail_to_decompress("other bytes follow its end");
    }

    void inflate_more() {
        z_stream& stream = gzip_->stream;
        if (stream.avail_in == 0) {
            const Bytes bytes = read_block();
            stream.next_in = bytes.data();
            stream.avail_in = bytes.size();
        }
        stream.next_out = gzip_->output.data();
        stream.avail_out = gzip_->output.size();
        const int status = inflate(&stream, Z_NO_FLUSH);
        if (status < Z_OK && status != Z_BUF_ERROR) fail_to_decompress(stream.msg);
        ready_ = Bytes(gzip_->output).first(gzip_->output.size() - stream.avail_out);
        if (status == Z_STREAM_END) inflateReset(&stream);  // Another stream may follow.
        ended_ = file_ended_ && ready_.empty();
        truncated_ = ended_ && stream.total_in > 0;
    }

    std::string name_;
    std::unique_ptr<Block> block_ = std::make_unique_for_overwrite<Block>();
    std::unique_ptr<std::FILE, CloseFile> file_;
    Bytes stored_;  ///< The first block, until it is asked for.
    Archive archive_{nullptr, archive_read_free};
    std::unique_ptr<Gzip> gzip_;
    Bytes ready_;  ///< Decompressed, and not yet handed on.
    std::vector<std::uint8_t> peeked_;
    std::uint64_t bytes_read_ = 0;
    std::function<void(std::uint64_t)> on_read_;
    int read_error_ = 0;
    bool file_ended_ = false;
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
