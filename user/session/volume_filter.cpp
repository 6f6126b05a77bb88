#include "session/volume_filter.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/clock.h"
#include "base/failure.h"
#include "base/units.h"
#include "source/names/name_search.h"
#include "source/recording/recording_reader.h"

namespace rpcscope::session {
namespace {

constexpr const char* give_the_id = "give the volume's id, which 'vos examine NAME' shows";

/// Takes the ids of the filter's volumes from the events that name them.
class VolumeIds : public EventSink {
  public:
    explicit VolumeIds(report::Filters filters) : filters_(std::move(filters)) {
        for (const std::string& volume : filters_.volumes) {
            const std::optional<std::uint32_t> id = number_in<std::uint32_t>(volume);
            id ? filters_.volume_ids.push_back(*id) : missing_.push_back(volume);
        }
    }

    void on_event(const Event& event) override {
        const auto* named = std::get_if<VolumeNamed>(&event);
        if (named == nullptr || std::ranges::count(filters_.volumes, named->name) == 0) return;
        if (std::ranges::count(filters_.volume_ids, named->volume) == 0)
            filters_.volume_ids.push_back(named->volume);
        std::erase(missing_, named->name);
    }

    [[nodiscard]] const std::vector<std::string>& missing() const { return missing_; }

    /// `why_missing` ends the sentence that begins with a volume's name.
    report::Filters take(std::string_view why_missing) {
        if (missing_.empty()) return std::move(filters_);
        throw Failure(fmt::format("the volume '{}' {}", missing_.front(), why_missing), give_the_id);
    }

  private:
    report::Filters filters_;
    std::vector<std::string> missing_;
};

}  // namespace

report::Filters with_volumes_of_host(report::Filters filters, const source::Targets& targets) {
    constexpr Duration patience = std::chrono::seconds(10);
    VolumeIds ids(std::move(filters));
    if (ids.missing().empty()) return ids.take("");
    source::NameRequest request{.volume_names = ids.missing()};
    for (const source::ProcessIdentity& process : targets.by_pid) request.pids.push_back(process.pid);
    for (const source::ProcessIdentity& process : targets.named_processes())
        request.pids.push_back(process.pid);
    source::NameSearch search(request);
    for (const Event& event : search.take_names(monotonic_now() + patience, {})) ids.on_event(event);
    return ids.take(search.has_finished()
                        ? "is on none of the /vicep partitions of a running target"
                        : "was not found on the /vicep partitions in " + duration_text(patience));
}

report::Filters with_volumes_of_inputs(report::Filters filters, const std::vector<std::string>& paths) {
    VolumeIds ids(std::move(filters));
    if (ids.missing().empty()) return ids.take("");
    for (const std::string& path : paths) {
        std::error_code error;
        if (path == "-" || std::filesystem::is_fifo(path, error))
            return ids.take("cannot be looked up in a pipe, since a recording has the names at its end");
        source::InputStream input(path);
        if (!is_recording(input)) continue;
        source::StackPool stacks;
        source::RecordingReader(std::move(input), stacks).replay(ids);
    }
    return ids.take("is not named in the input; a recording names the costliest volumes of its trace");
}

}  // namespace rpcscope::session
