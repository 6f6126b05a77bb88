#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "events/stack.h"
#include "symbols/address_range.h"
#include "symbols/code/references.h"
#include "symbols/rx_service.h"

namespace rpcscope::symbols {

struct InferredFunction {
    std::string name;  ///< Empty if it is not certain.
    Label source_file;
};

/// Works out names from a file's own log and assert calls, by the rules in docs/names.md.
///
/// A function is read when it is first asked about. No answer is forgotten, and no limit is ever lifted, so
/// the same question always has the same answer. The file and the services must outlive this.
class InferredNames {
  public:
    InferredNames(const ElfFile& file, std::span<const RxService> services);

    InferredFunction function(const AddressRange& extent);
    /// Of the call to a pthread function that returns to `return_address`.
    LockSource lock_site(const AddressRange& extent, std::uint64_t return_address);

  private:
    using Handlers = absl::flat_hash_map<std::uint64_t, std::string>;

    [[nodiscard]] bool has_room_after(std::size_t answers) const;
    InferredFunction read_function(const AddressRange& extent);
    bool is_peculiar_to(const AddressRange& extent, std::uint64_t constant);
    const Handlers& rx_handlers();

    const ElfFile& file_;
    std::span<const RxService> services_;
    std::unique_ptr<code::Image> image_;  ///< Null if the file's code cannot be decoded.
    absl::flat_hash_map<std::uint64_t, InferredFunction> functions_;
    absl::flat_hash_map<std::uint64_t, LockSource> lock_sites_;
    std::optional<std::optional<code::References>> references_;  ///< Holds nothing after a scan that failed.
    std::optional<Handlers> rx_handlers_;
};

}  // namespace rpcscope::symbols
