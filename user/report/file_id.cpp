#include "report/file_id.h"

#include <fmt/core.h>

namespace rpcscope::report {

std::optional<FileId> file_of(const correlate::Call& call) {
    if (call.ganesha_file) return FileId{.kind = FileId::Kind::ganesha, .handle = *call.ganesha_file};
    if (call.fid) return FileId{.kind = FileId::Kind::afs, .fid = *call.fid};
    if (!call.object || call.id.procedure.protocol != Protocol::oncrpc) return std::nullopt;
    return FileId{.handle = {.hash = *call.object}};
}

std::optional<std::uint32_t> export_of(const correlate::Call& call) {
    return call.ganesha_file ? std::optional<std::uint32_t>(call.ganesha_file->export_id) : std::nullopt;
}

std::optional<std::uint32_t> volume_of(const correlate::Call& call) {
    return call.id.procedure.protocol == Protocol::rx ? call.object : std::nullopt;
}

std::string to_string(const FileId& file) {
    if (file.kind == FileId::Kind::afs)
        return fmt::format("{}.{}.{}", file.fid.volume, file.fid.vnode, file.fid.uniquifier);
    return fmt::format("{:0{}x}", file.handle.hash, file.kind == FileId::Kind::ganesha ? 16 : 8);
}

std::string file_text(const FileId& file, const correlate::KnownNames& names) {
    if (file.kind == FileId::Kind::other_handle) return "file " + to_string(file);
    if (file.kind == FileId::Kind::afs) {
        const VolumeNamed* volume = names.volume(file.fid.volume);
        return (volume != nullptr ? volume->name : "FID") + ' ' + to_string(file);
    }
    const std::string numbers =
        fmt::format("export {} {}", file.handle.export_id,
                    file.inode() ? fmt::format("inode {}", file.handle.inode) : "file " + to_string(file));
    const std::optional<std::string> path = file.path(names);
    return path ? numbers + ' ' + *path : numbers;
}

std::string volume_text(std::uint32_t volume, const correlate::KnownNames& names) {
    const VolumeNamed* known = names.volume(volume);
    if (known == nullptr) return std::to_string(volume);
    return fmt::format("{} ({}, on {})", known->name, volume, known->partition);
}

}  // namespace rpcscope::report
