// Calls held up by their peer, or by the network on the way to it.
#include <fmt/core.h>

#include "base/units.h"
#include "report/diagnose/evidence.h"
#include "report/diagnose/rules.h"

namespace rpcscope::report::findings {
namespace {

// TCP hides its stalls from the server, and a dropped datagram belongs to no call, so these are counted.
constexpr std::uint64_t min_lost_packets = 10;
constexpr std::uint64_t min_percent_lost = 1;
constexpr std::uint64_t bytes_per_packet = 1448;

bool is_many(std::uint64_t lost_packets, const Figures& figures) {
    const std::uint64_t packets =
        figures.calls + (figures.request_bytes + figures.reply_bytes) / bytes_per_packet;
    return lost_packets >= min_lost_packets && lost_packets * 100 >= packets * min_percent_lost;
}

bool loses_segments(const PeerRow& peer) {
    return is_many(peer.transport.tcp_retransmits, peer.figures);
}

std::optional<Finding> timer_stalls(const Report& report) {
    const std::optional<Delays> delays = Delays::of(report, {Cause::loss});
    if (!delays) return std::nullopt;
    const DelayedCall& worst = delays->lead().worst.front();
    const std::string time = delays->is_one_call() ? fmt::format("{} of its {}", duration_text(worst.lost),
                                                                 duration_text(worst.total))
                                                   : delays->how_long();
    return delays->finding("packet_loss",
                           fmt::format("{} with {} spent {} waiting for the retransmit timer", delays->who(),
                                       delays->lead().peer.value_or(other_name), time));
}

std::optional<Finding> tcp_loss(const Report& report) {
    // Segments belong to no procedure, so they cannot be set against some of a peer's calls.
    if (!report.filters.procedures.empty() && report.excluded_calls != 0) return std::nullopt;
    Finding finding{.id = "packet_loss"};
    std::uint64_t segments = 0;
    for (const PeerRow& peer : report.peers) {
        if (!loses_segments(peer)) continue;
        segments += peer.transport.tcp_retransmits;
        finding.calls += peer.figures.calls;
        for (const correlate::Phase phase :
             {correlate::Phase::receive, correlate::Phase::send, correlate::Phase::retransmit})
            finding.time += peer.figures.phases[phase];
        add_name(finding.peers, peer.address);
    }
    if (segments == 0) return std::nullopt;
    finding.summary = fmt::format(
        "TCP sent {} again to {}{} in the course of {}.", counted(segments, "segment"), finding.peers.front(),
        finding.peers.size() > 1 ? " and others" : "", counted(finding.calls, "call"));
    return finding;
}

std::optional<Finding> socket_overflow(const Report& report) {
    const std::uint64_t drops = report.resends.socket_drops;
    if (report.excluded_calls != 0 || !is_many(drops, report.totals)) return std::nullopt;
    return Finding{.id = "packet_loss",
                   .summary = fmt::format("{} were dropped at the target's own sockets, beside {} seen.",
                                          counted(drops, "datagram"), counted(report.totals.calls, "call")),
                   .time = report.totals.phases[correlate::Phase::retransmit]};
}

}  // namespace

std::optional<Finding> packet_loss(const Report& report) {
    std::optional<Finding> finding = timer_stalls(report);
    if (!finding) finding = tcp_loss(report);
    if (!finding) return socket_overflow(report);
    // Then the loss is on this host, which calls for another remedy.
    if (const std::uint64_t drops = report.resends.socket_drops; drops >= min_lost_packets) {
        finding->summary.insert(
            finding->summary.size() - 1,
            fmt::format(", and the target's own sockets dropped {}", counted(drops, "datagram")));
    }
    return finding;
}

std::optional<Finding> slow_peer(const Report& report) {
    const std::optional<Delays> delays = Delays::of(report, {Cause::peer});
    if (!delays) return std::nullopt;
    const std::string address = delays->lead().peer.value_or(other_name);
    // Behind a lossy path every peer looks slow.
    const auto is_lossy = [&](const PeerRow& peer) {
        return peer.address == address && loses_segments(peer);
    };
    if (std::ranges::any_of(report.peers, is_lossy)) return std::nullopt;
    return delays->finding("slow_peer", fmt::format("{} waited {} for {} to send or accept data",
                                                    delays->who(), delays->how_long(), address));
}

std::optional<Finding> abort_throttled(const Report& report) {
    const std::optional<Delays> delays = Delays::of(report, {Cause::throttle});
    if (!delays) return std::nullopt;
    return delays->finding(
        "abort_throttled",
        fmt::format("{} from {} waited {} for an abort that the server held back after repeated errors",
                    delays->who(), delays->lead().peer.value_or(other_name), delays->how_long()));
}

}  // namespace rpcscope::report::findings
