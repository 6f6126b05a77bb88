#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "events/names.h"

namespace rpcscope::source {

/// Reads volumes' names from an OpenAFS server's own /vicep partitions. It takes no lock and changes nothing,
/// but it does enter the file systems, so it belongs in an ExpendableProcess.
class AfsPartitions {
  public:
    /// `root` is the server's root directory.
    explicit AfsPartitions(std::string root);

    [[nodiscard]] std::optional<VolumeNamed> find(std::uint32_t volume) const;
    /// Reads two small files for each volume, until `visit` returns false.
    void for_each_volume(const std::function<bool(const VolumeNamed&)>& visit) const;

  private:
    [[nodiscard]] std::optional<VolumeNamed> read(const std::string& partition, std::uint32_t volume) const;

    std::string root_;
    std::vector<std::string> partitions_;
};

}  // namespace rpcscope::source
