#include "symbols/code/lock_failure.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "symbols/code/calls.h"

namespace rpcscope::symbols::code {
namespace {

constexpr int most_failure_steps = 256;
/// A log call lies behind a test of the log level, or two.
constexpr int most_guesses = 2;

struct Path {
    Machine machine;
    std::uint64_t address = 0;
    bool has_failed = false;  ///< A branch has gone by the call's result.
    int guesses = 0;          ///< Branches since then that went by something unknown.
    bool has_asked = false;   ///< It has passed a call, which must prove to be a test of the log level.
    bool has_answer = false;  ///< The next branch went by that call's result, as it does after such a test.
};

/// "&table->lock" from "pthread_mutex_lock(&table->lock) == 0".
std::string argument_in(const std::string& condition) {
    const std::size_t open = condition.find("lock(");
    const std::size_t close = condition.rfind(") == 0");
    if (!condition.starts_with("pthread_") || open == std::string::npos || close == std::string::npos)
        return {};
    const std::size_t start = condition.find('(') + 1;
    return close > start ? condition.substr(start, close - start) : std::string();
}

/// A path can run on past the handling of the failure, to a message about something else.
bool is_about_failure(const Message& message, const Path& path) {
    if (!path.has_failed || message.line == 0 || path.has_asked != path.has_answer) return false;
    if (message.is_assertion) return path.guesses == 0 && !path.has_asked;
    const std::string text = absl::AsciiStrToLower(message.text);
    const auto has = [&](const char* word) { return absl::StrContains(text, word); };
    return (has("lock") || has("mutex") || has("cond")) && (has("error") || has("fail"));
}

/// Ganesha 15 asks a function whether to log. This goes on past one such call, as if it had said yes.
void pass_level_test(Path path, const Instruction& call, std::vector<Path>& paths) {
    if (!path.has_failed || std::exchange(path.has_asked, true)) return;
    path.machine.execute(call);
    path.machine[path.machine.convention().result] = Value::of(1, true);
    path.address = call.end();
    paths.push_back(std::move(path));
}

/// Follows each way from a failed call to the next call, and collects the messages.
std::vector<Message> messages_after(Image& image, Path start, bool passes_level_test) {
    std::vector<Message> messages;
    std::vector<Path> paths{std::move(start)};
    for (int steps = 0; !paths.empty(); ++steps) {
        Path path = std::move(paths.back());
        paths.pop_back();
        const auto instruction = image.instruction_at(path.address);
        if (!instruction || steps == most_failure_steps) return {};
        if (instruction->flow == Flow::call) {
            auto message = message_of(path.machine, image);
            if (message && is_about_failure(*message, path)) messages.push_back(std::move(*message));
            if (!message && passes_level_test) pass_level_test(std::move(path), *instruction, paths);
            continue;
        }
        const std::optional<bool> is_taken = path.machine.execute(*instruction);
        const bool jumps = instruction->flow != Flow::next && is_taken.value_or(true);
        if (jumps && !instruction->destination.is_constant()) continue;
        const bool goes_by_result = is_taken && path.machine.compared().left.is_marked;
        path.has_failed = path.has_failed || goes_by_result;
        if (path.has_asked && !path.has_answer && instruction->flow != Flow::next) {
            if (!goes_by_result) continue;
            path.has_answer = true;
        }
        if (instruction->flow == Flow::branch && !is_taken) {
            if (!path.has_failed || ++path.guesses > most_guesses) continue;
            paths.emplace_back(path).address = instruction->end();
        }
        path.address = jumps ? instruction->destination.constant : instruction->end();
        paths.push_back(std::move(path));
    }
    return messages;
}

}  // namespace

std::optional<Message> lock_failure_message(Image& image, const AddressRange& function,
                                            std::uint64_t return_address) {
    std::vector<Message> messages;
    for_each_call(image, function, [&](const Instruction& call, const Machine& machine) {
        if (call.flow != Flow::call || call.end() != return_address) return;
        Path path{machine, return_address};
        path.machine.execute(call);
        path.machine[machine.convention().result] = Value::of(EINVAL, true);
        messages = messages_after(image, path, false);
        if (messages.empty()) messages = messages_after(image, std::move(path), true);
    });
    const auto is_elsewhere = [&](const Message& other) {
        return other.line != messages.front().line || other.file != messages.front().file;
    };
    if (messages.empty() || std::ranges::any_of(messages, is_elsewhere)) return std::nullopt;
    Message& message = messages.front();
    if (message.is_assertion) message.subject = argument_in(message.text);
    return std::move(message);
}

}  // namespace rpcscope::symbols::code
