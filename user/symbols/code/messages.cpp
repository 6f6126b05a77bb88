#include "symbols/code/messages.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <string_view>

namespace rpcscope::symbols::code {
namespace {

constexpr std::size_t last_file_position = 4;
constexpr std::size_t most_arguments_before_format = 2;
constexpr std::uint64_t highest_line = 200'000;

bool is_word_letter(char letter) {
    return absl::ascii_isalnum(letter) || letter == '_';
}

bool is_identifier(std::string_view text) {
    return text.size() >= 2 && !absl::ascii_isdigit(text.front()) &&
           std::ranges::all_of(text, is_word_letter);
}

/// Empty unless it is the path of a C or C++ source.
std::string source_file_in(std::string_view path) {
    const std::string_view file = path.substr(path.rfind('/') + 1);
    const std::size_t dot = file.rfind('.');
    if (dot == std::string_view::npos || dot == 0) return {};
    const std::string_view ending = file.substr(dot);
    const bool is_plain = std::ranges::all_of(
        file, [](char letter) { return is_word_letter(letter) || letter == '.' || letter == '-'; });
    const bool is_source = ending == ".c" || ending == ".h" || ending == ".cc" || ending == ".cpp";
    return std::string(is_plain && is_source ? file : "");
}

/// How many arguments the format takes before that of its first "(%s)".
std::optional<std::size_t> position_of_subject(std::string_view format) {
    const std::size_t at = format.find("(%s)");
    const std::string_view before = format.substr(0, at);
    if (at == std::string_view::npos || before.find_first_of("*$") != std::string_view::npos ||
        before.find("%%") != std::string_view::npos) {
        return std::nullopt;
    }
    return std::ranges::count(before, '%');
}

class Arguments {
  public:
    Arguments(const Machine& machine, Image& image) : machine_(machine), image_(image) {}

    /// 0 if it is not known.
    [[nodiscard]] std::uint64_t number(std::size_t position) const {
        const Value value = machine_.argument(position);
        return value.is_constant() ? value.number : 0;
    }

    [[nodiscard]] std::string text(std::size_t position) const {
        return number(position) != 0 && image_.spend(2) ? image_.text_at(number(position)) : std::string();
    }

    void read_function(std::size_t position, Message& into) const {
        std::string name = text(position);
        if (!is_identifier(name)) return;
        into.function = std::move(name);
        into.function_address = number(position);
    }

    void read_format(std::size_t earliest, Message& into) const {
        for (std::size_t position = earliest; position <= earliest + most_arguments_before_format;
             ++position) {
            std::string format = text(position);
            if (format.find(' ') == std::string::npos) continue;
            if (const auto skipped = position_of_subject(format))
                into.subject = text(position + 1 + *skipped);
            into.text = std::move(format);
            return;
        }
    }

  private:
    const Machine& machine_;
    Image& image_;
};

}  // namespace

std::optional<Message> message_of(const Machine& machine, Image& image) {
    const Arguments arguments(machine, image);
    Message message;
    for (std::size_t position = 0; position <= last_file_position; ++position) {
        const std::uint64_t line = arguments.number(position + 1);
        if (line == 0 || line > highest_line) continue;
        message.file = source_file_in(arguments.text(position));
        if (message.file.empty()) continue;
        message.line = static_cast<std::uint32_t>(line);
        if (position == 1) message.text = arguments.text(0);
        message.is_assertion = position == 0 || !message.text.empty();
        // After a file and line that come first, the next register may hold anything.
        if (position != 0) arguments.read_function(position + 2, message);
        if (!message.is_assertion) arguments.read_format(position + 3, message);
        return message;
    }
    message.text = arguments.text(0);
    for (const std::string_view opening : {"%s:", "%s()", "%s "}) {
        if (message.text.starts_with(opening)) arguments.read_function(1, message);
    }
    return message.function.empty() ? std::nullopt : std::optional(std::move(message));
}

}  // namespace rpcscope::symbols::code
