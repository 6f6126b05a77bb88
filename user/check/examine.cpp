#include "check/examine.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "check/machine_checks.h"
#include "check/target_checks.h"
#include "source/live/procfs.h"

namespace rpcscope::check {
namespace {

// A name can stand for very many processes, which are then much alike.
constexpr std::size_t most_examined = 32;

/// One by one, so that a target that is absent hides no other.
std::vector<source::TargetSelection> split(const source::TargetSelection& selection) {
    std::vector<source::TargetSelection> parts;
    for (const std::uint32_t pid : std::set(selection.pids.begin(), selection.pids.end())) {
        parts.push_back({.pids = {pid}});
    }
    for (const std::string& name : selection.names)
        parts.push_back({.names = {name}, .trusted_uids = selection.trusted_uids});
    if (parts.empty()) parts.push_back(selection);
    return parts;
}

std::string label_of(const ProcessView& process) {
    return fmt::format("{} ({})", process.name, process.pid);
}

void examine_targets(const source::TargetSelection& selection, const source::LiveSettings& settings,
                     Examination& result) {
    std::set<std::uint32_t> pids;
    std::vector<std::string> causes;
    std::string fix;
    for (const source::TargetSelection& part : split(selection)) {
        try {
            const source::Targets targets = find_targets(part);
            for (const source::ProcessIdentity& process : targets.by_pid) pids.insert(process.pid);
            for (const source::ProcessIdentity& process : targets.named_processes()) pids.insert(process.pid);
        } catch (const Failure& failure) {
            causes.emplace_back(failure.what());
            if (fix.empty()) fix = failure.hint();
        }
    }
    std::vector<std::string> labels;
    for (const std::uint32_t pid : pids) {
        if (labels.size() == most_examined) {
            labels.push_back(
                fmt::format("and {} more, which were not examined", pids.size() - most_examined));
            break;
        }
        TargetFacts facts = read_target(pid, settings.symbols);
        labels.push_back(label_of(facts.process));
        std::vector<Check> checks =
            judge_target(facts, result.machine.rights, settings.probes.max_connections);
        result.targets.push_back({std::move(facts), std::move(checks)});
    }
    result.checks.push_back(
        causes.empty()
            ? Check{"targets", CheckStatus::ok, fmt::format("{}", fmt::join(labels, ", "))}
            : Check{"targets", CheckStatus::failure, fmt::format("{}", fmt::join(causes, "; ")), fix});
}

/// Warnings in the order in which they came. Processes that have the same one share its line.
class WarningLines {
  public:
    void add(const Check& check, const std::string& process = {}) {
        if (check.status != CheckStatus::warning && check.status != CheckStatus::failure) return;
        const std::string text = fmt::format("{}; {}", check.summary, check.fix);
        auto line = std::ranges::find(lines_, text, &Line::text);
        if (line == lines_.end()) line = lines_.insert(line, {text});
        if (!process.empty()) line->processes += (line->processes.empty() ? "" : ", ") + process;
    }

    [[nodiscard]] std::vector<std::string> texts() const {
        std::vector<std::string> texts;
        texts.reserve(lines_.size());
        for (const Line& line : lines_) {
            texts.push_back(line.processes.empty() ? line.text : line.processes + ": " + line.text);
        }
        return texts;
    }

  private:
    struct Line {
        std::string text;
        std::string processes;
    };

    std::vector<Line> lines_;
};

}  // namespace

std::size_t Examination::count(CheckStatus status) const {
    std::size_t total = std::ranges::count(checks, status, &Check::status);
    for (const Target& target : targets) total += std::ranges::count(target.checks, status, &Check::status);
    return total;
}

Examination examine(const source::TargetSelection& selection, const source::LiveSettings& settings) {
    Examination result{read_machine(settings.probes)};
    result.checks = judge_machine(result.machine);
    examine_targets(selection, settings, result);
    return result;
}

std::vector<std::string> starting_warnings(std::span<const std::uint32_t> pids, bool follows_names,
                                           bool has_priority) {
    const OptionalRights rights = OptionalRights::of_this_process();
    WarningLines lines;
    // A server that has yet to start cannot be tried, so the capabilities must tell.
    if (pids.empty() && follows_names) lines.add(judge_rights(rights));
    for (const std::uint32_t pid : pids.first(std::min(pids.size(), most_examined))) {
        const ProcessView process = read_process(pid);
        if (!source::procfs::is_running(pid)) continue;
        for (const Check& check : judge_process(process, rights)) lines.add(check, label_of(process));
    }
    lines.add(judge_priority(has_priority));
    lines.add(judge_nfsd(source::procfs::kernel_nfsd_threads()));
    return lines.texts();
}

}  // namespace rpcscope::check
