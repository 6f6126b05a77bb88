#include "report/filter_values.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <vector>

#include "base/units.h"
#include "protocol/names.h"
#include "report/describer.h"

namespace rpcscope::report {

bool names_procedure(std::string_view text, const Procedure& procedure) {
    const auto is_same = [](std::string_view left, std::string_view right) {
        return absl::EqualsIgnoreCase({left.data(), left.size()}, {right.data(), right.size()});
    };
    const ProcedureName name = describe(procedure);
    if (const std::size_t space = text.find(' '); space != std::string_view::npos) {
        const std::string_view program = text.substr(0, space);
        if (!is_same(program, program_label(name)) && !is_same(program, name.program)) return false;
        text.remove_prefix(space + 1);
        if (!name.operation && procedure.form == Procedure::Form::plain &&
            number_in<std::uint32_t>(text) == procedure.number)
            return true;
    }
    return is_same(text, name.procedure) || is_same(text, name.action());
}

bool names_status(std::string_view text, const Status& status) {
    const std::string wanted = absl::AsciiStrToUpper(std::string(text));
    if (wanted == "ERROR") return protocol::is_error(status);
    if (status.table > Status::Table::unknown && number_in<std::int32_t>(text) == status.code) return true;
    const std::string name = absl::AsciiStrToUpper(protocol::status_name(status).value_or(""));
    // NFS3ERR_NOENT, UAENOENT and ENOENT are one error.
    const bool has_prefix = std::ranges::any_of(std::array{"NFS", "MNT", "NLM", "LCK"},
                                                [&](const char* prefix) { return name.starts_with(prefix); });
    const std::string bare = name.substr(has_prefix ? name.find('_') + 1 : (name.starts_with("UAE") ? 2 : 0));
    if (bare.empty()) return false;
    return wanted == name || wanted == bare || (has_prefix ? wanted == 'E' + bare : 'E' + wanted == bare);
}

std::optional<ObjectChoice> ObjectChoice::parse(std::string_view text) {
    constexpr int hexadecimal = 16;
    ObjectChoice choice;
    if (text.size() == 8) choice.handle_hash_ = number_in<std::uint32_t>(text, hexadecimal);
    if (text.size() == 16) choice.file_hash_ = number_in<std::uint64_t>(text, hexadecimal);
    choice.inode_or_volume_ = number_in<std::uint64_t>(text);
    if (choice.inode_or_volume_ == 0U) choice.inode_or_volume_.reset();
    if (const std::vector<std::string> parts = absl::StrSplit(std::string(text), '.'); parts.size() == 3) {
        const auto volume = number_in<std::uint32_t>(parts[0]);
        const auto vnode = number_in<std::uint32_t>(parts[1]);
        const auto uniquifier = number_in<std::uint32_t>(parts[2]);
        if (volume && vnode && uniquifier) choice.fid_ = Fid{*volume, *vnode, *uniquifier};
    }
    const bool is_any = choice.handle_hash_ || choice.file_hash_ || choice.inode_or_volume_ || choice.fid_;
    return is_any ? std::optional(choice) : std::nullopt;
}

bool ObjectChoice::matches(const correlate::Call& call) const {
    if (!call.object) return false;
    if (call.id.procedure.protocol == Protocol::rx)
        return inode_or_volume_ == *call.object || (fid_ && fid_ == call.fid);
    const std::optional<GaneshaFile>& file = call.ganesha_file;
    return handle_hash_ == *call.object ||
           (file && (file_hash_ == file->hash || inode_or_volume_ == file->inode));
}

}  // namespace rpcscope::report
