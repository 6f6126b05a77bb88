#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "correlate/call.h"
#include "correlate/known_names.h"

// What a call was about, and the words for it.
namespace rpcscope::report {

/// One file, whatever the protocol's version.
struct FileId {
    enum class Kind : std::uint8_t { other_handle, ganesha, afs };

    Kind kind = Kind::other_handle;
    GaneshaFile handle;  ///< Of another server's handle, only the hash is set.
    Fid fid;

    bool operator==(const FileId&) const = default;

    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const FileId& file) {
        return Hash::combine(std::move(hash), file.handle.hash, file.fid.volume, file.fid.vnode);
    }

    [[nodiscard]] std::optional<std::uint32_t> export_id() const {
        return kind == Kind::ganesha ? std::optional<std::uint32_t>(handle.export_id) : std::nullopt;
    }
    [[nodiscard]] std::optional<std::uint64_t> inode() const {
        return handle.inode != 0 ? std::optional(handle.inode) : std::nullopt;
    }
    [[nodiscard]] std::optional<std::string> path(const correlate::KnownNames& names) const {
        return kind == Kind::ganesha ? names.path(handle.hash) : std::nullopt;
    }
};

std::optional<FileId> file_of(const correlate::Call& call);
std::optional<std::uint32_t> export_of(const correlate::Call& call);
std::optional<std::uint32_t> volume_of(const correlate::Call& call);

/// What --object takes: a FID, or a hash in hexadecimal.
std::string to_string(const FileId& file);
/// "export 2 inode 1234", with its path if that is known; "user.alice 536870915.2.4"; "file d1d84a5c".
std::string file_text(const FileId& file, const correlate::KnownNames& names);
/// "user.alice (536870915, on /vicepa)", or the id alone.
std::string volume_text(std::uint32_t volume, const correlate::KnownNames& names);

}  // namespace rpcscope::report
