#include "correlate/threads/lock_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "correlate/threads/stack_shape.h"

namespace rpcscope::correlate {
namespace {

Label shared_text(std::string text) {
    return std::make_shared<const std::string>(std::move(text));
}

/// "table", "partitions" and "lock" for "(table->partitions[index].lock)".
std::vector<std::string> members_in(std::string_view expression) {
    std::string outside;
    int depth = 0;
    for (const char letter : expression) {
        depth += letter == '[' ? 1 : letter == ']' ? -1 : 0;
        outside += depth == 0 && (absl::ascii_isalnum(letter) || letter == '_') ? letter : ' ';
    }
    return absl::StrSplit(outside, ' ', absl::SkipEmpty());
}

/// A member that is just called "lock" needs its owner too. Null for a mere variable of such a name.
Label name_in(std::string_view expression) {
    constexpr auto vague_names =
        std::to_array<std::string_view>({"lock", "rwlock", "mutex", "mtx", "lck", "lk", "mu", "m", "l"});
    const std::vector<std::string> members = members_in(expression);
    if (members.empty()) return nullptr;
    if (std::ranges::count(vague_names, members.back()) == 0)
        return shared_text(inferred_mark + members.back());
    if (members.size() == 1) return nullptr;
    return shared_text(fmt::format("{}{}.{}", inferred_mark, members[members.size() - 2], members.back()));
}

}  // namespace

LockNames::LockNames(const StackRef& stack) {
    const Frame* own = stack ? innermost_own_frame(*stack) : nullptr;
    if (own == nullptr) return;
    library_ = shared_text(std::string(file_of(*own)));
    if (own->lock_site.expression) by_expression_ = name_in(*own->lock_site.expression);
    if (own->inferred) {
        by_place_ = shared_text(own->name);
    } else if (const Label file = own->named ? nullptr : locking_file(*stack)) {
        by_place_ = shared_text(inferred_mark + *file);
    }
    const bool is_plain = !own->inferred && !own->source_file;
    plain_ = shared_text(is_plain ? own->name : fmt::format("{}+{:#x}", *library_, own->address));
}

void LockNames::name(Lock& lock, const Label& global) const {
    lock.is_global = global != nullptr;
    lock.name = global ? global : plain_;
    if (by_expression_ && (!global || is_offset_name(*global, *library_))) {
        lock.named_by = NameSource::expression;
        lock.plain_name = std::exchange(lock.name, by_expression_);
    } else if (by_place_ && !global) {
        lock.named_by = NameSource::place;
        lock.plain_name = std::exchange(lock.name, by_place_);
    }
}

Label locking_file(const Stack& stack) {
    const Frame* own = innermost_own_frame(stack);
    if (own == nullptr) return nullptr;
    const auto file_in = [](const Frame& frame) {
        const Label& at_site = frame.lock_site.file;
        return at_site && (!frame.source_file || !at_site->ends_with(".h")) ? at_site : frame.source_file;
    };
    // A header's helpers and OpenAFS's own lock package wait on behalf of their callers.
    const auto is_helper = [](const Label& file) {
        return file && (*file == "lock.c" || file->ends_with(".h"));
    };
    Label file = file_in(*own);
    if (!is_helper(file) || own == stack.frames.data() || !own[-1].source_file) return file;
    return own[-1].source_file;
}

bool is_offset_name(std::string_view name, std::string_view library) {
    const std::size_t plus = name.rfind("+0x");
    const std::string_view file = name.substr(0, plus);
    return plus != std::string_view::npos && (file == library || file.find(".so") != std::string_view::npos);
}

}  // namespace rpcscope::correlate
