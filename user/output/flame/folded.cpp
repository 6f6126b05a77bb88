#include "output/flame/folded.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rpcscope::output {
namespace {

std::string frame_text(const std::string& name) {
    std::string text = name.empty() ? "(no name)" : printable(name);
    std::replace(text.begin(), text.end(), ';', ':');
    return text;
}

void fold(const FlameNode& node, const std::string& path, Duration& remainder, std::string& out) {
    remainder += node.self;
    // Adding half first rounds to the nearest, and leaves a remainder that rounds to nothing.
    const auto time = std::chrono::floor<std::chrono::microseconds>(remainder + Duration(500));
    remainder -= time;
    if (time.count() > 0) out += fmt::format("{} {}\n", path, time.count());
    for (const FlameNode& child : node.children) {
        fold(child, path + ';' + frame_text(child.name), remainder, out);
    }
}

}  // namespace

std::string folded_stacks(const FlameNode& root) {
    std::string out;
    Duration remainder{};
    for (const FlameNode& child : root.children) fold(child, frame_text(child.name), remainder, out);
    return out;
}

}  // namespace rpcscope::output
