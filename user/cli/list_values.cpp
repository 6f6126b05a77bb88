#include "cli/list_values.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <limits>

#include "base/units.h"
#include "cli/values.h"
#include "protocol/names.h"
#include "report/describer.h"
#include "report/filter_values.h"

namespace rpcscope::cli {
namespace {

constexpr const char* blanks = " \t\r\n";

std::vector<std::string> split_at(const std::string& text, const std::string& separators) {
    return absl::StrSplit(text, absl::ByAnyChar(separators), absl::SkipWhitespace());
}

bool is_number(const std::string& text) {
    return number_in<std::int64_t>(text).has_value();
}

template <typename Parse>
auto parse_each(const std::string& text, Parse parse,
                const std::string& separators = std::string(",") + blanks) {
    std::vector<decltype(parse(text))> values;
    for (const std::string& item : split_at(text, separators)) {
        // An Rx abort code can be negative, and would pass for an option.
        values.push_back(parse(is_number(item) ? item : parse_name(item)));
    }
    if (values.empty()) throw BadValue(text, "is empty");
    return values;
}

bool is_program(const std::string& word) {
    return std::ranges::any_of(protocol::known_procedures(), [&](const Procedure& procedure) {
        const report::ProcedureName name = report::describe(procedure);
        return absl::EqualsIgnoreCase(word, program_label(name)) ||
               absl::EqualsIgnoreCase(word, name.program);
    });
}

std::string parse_procedure(const std::string& item) {
    const std::vector<std::string> words = split_at(item, blanks);
    std::string text = absl::StrJoin(words, " ");
    // A program with no name is shown by its number, as in "400123v1 7".
    const bool has_program =
        words.size() == 2 && (is_program(words[0]) || absl::ascii_isdigit(words[0].front()));
    if (words.size() > 1 && !has_program)
        throw BadValue(text, "is not a procedure's name; put commas between names, as in read,write");
    const auto stands_in = [&](const char* word) { return absl::EqualsIgnoreCase(words.back(), word); };
    if (is_number(words.back()) ||
        std::ranges::any_of(std::array{"(encrypted)", "(unknown)", "(truncated)"}, stands_in))
        return text;
    const auto is_named = [&](const Procedure& procedure) {
        return report::names_procedure(text, procedure);
    };
    if (std::ranges::any_of(protocol::known_procedures(), is_named)) return text;
    if (is_program(text))
        throw BadValue(text, "is a program; give it in quotes with its procedure, as in 'nfs3 READ'");
    if (has_program) throw BadValue(text, "is no procedure of " + words[0]);
    throw BadValue(text,
                   "is no protocol's procedure; write it as the summary does, as in READ or FetchData64");
}

std::string parse_status(const std::string& text) {
    const auto is_named = [&](const Status& status) { return report::names_status(text, status); };
    if (is_number(text) || is_named({Status::Table::unknown}) ||
        std::ranges::any_of(protocol::known_statuses(), is_named))
        return text;
    throw BadValue(
        text, "is no protocol's status; write NFS4ERR_GRACE, GRACE or VBUSY, or 'error' for any failure");
}

}  // namespace

std::vector<std::uint32_t> parse_pids(const std::string& text) {
    if (split_at(text, blanks).empty()) throw BadValue(text, "is empty; is the server running?");
    return parse_each(text, [](const std::string& item) {
        return parse_positive(item, std::numeric_limits<std::int32_t>::max());
    });
}

std::vector<report::Network> parse_networks(const std::string& text) {
    return parse_each(text, parse_network);
}

std::vector<std::string> parse_procedures(const std::string& text) {
    return parse_each(text, parse_procedure, ",");
}

std::vector<std::string> parse_statuses(const std::string& text) {
    return parse_each(text, parse_status);
}

std::vector<std::uint32_t> parse_ids(const std::string& text, std::uint32_t highest) {
    return parse_each(text, [&](const std::string& item) {
        const std::optional<std::uint32_t> id = number_in<std::uint32_t>(item);
        if (id && *id <= highest) return *id;
        throw BadValue(item, "is not a whole number from 0 to " + std::to_string(highest));
    });
}

std::vector<std::string> parse_volumes(const std::string& text) {
    return parse_each(text, [](const std::string& item) {
        if (is_number(item)) parse_positive(item, std::numeric_limits<std::uint32_t>::max());
        return item;
    });
}

std::vector<std::string> parse_objects(const std::string& text) {
    return parse_each(text, [](const std::string& item) {
        if (report::ObjectChoice::parse(item)) return item;
        throw BadValue(
            item,
            "is no inode, volume id, FID or hash from a report, such as 1234, 536870912.2.4 or d1d84a5c");
    });
}

}  // namespace rpcscope::cli
