#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "events/names.h"

namespace rpcscope::correlate {

/// The paths and the volumes' names that were looked up.
class KnownNames {
  public:
    /// Of each kind. A trace looks up far fewer, so only a damaged recording has more.
    static constexpr std::size_t capacity = 4096;

    void add(const FileNamed& named) {
        if (paths_.size() < capacity) paths_[named.file] = named.path;
    }

    void add(const VolumeNamed& named) {
        if (volumes_.size() < capacity) volumes_[named.volume] = named;
    }

    /// Two hosts can give one volume different partitions. The first stays.
    void merge(KnownNames other) {
        paths_.merge(other.paths_);
        volumes_.merge(other.volumes_);
    }

    [[nodiscard]] std::optional<std::string> path(std::uint64_t file) const {
        const auto found = paths_.find(file);
        return found == paths_.end() ? std::nullopt : std::optional(found->second);
    }

    /// Null if it is not known.
    [[nodiscard]] const VolumeNamed* volume(std::uint32_t id) const {
        const auto found = volumes_.find(id);
        return found == volumes_.end() ? nullptr : &found->second;
    }

  private:
    std::map<std::uint64_t, std::string> paths_;
    std::map<std::uint32_t, VolumeNamed> volumes_;
};

}  // namespace rpcscope::correlate
