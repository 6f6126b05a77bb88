#include "correlate/rx/rx_windows.h"

#include <algorithm>

namespace rpcscope::correlate {
namespace {

using namespace std::chrono_literals;

// An ACK covers at most 255 packets, so no real window is as wide as this.
constexpr std::uint32_t widest_window = 1024;
constexpr std::size_t most_remembered = 1024;
// Sends closer together than this come from one firing of the timer, or from one ACK.
constexpr Duration burst_gap = 1ms;
// Rx's retransmit timer is never shorter than 200 ms.
constexpr Duration shortest_timeout = 150ms;

bool says_received(const RxAck& ack, std::uint32_t sequence) {
    const std::uint32_t index = sequence - ack.first_packet;
    return comes_after(ack.first_packet, sequence) || (index < ack.count && ack.received[index]);
}

template <typename Vector>
void drop_first(Vector& vector, std::size_t count) {
    vector.erase(vector.begin(),
                 vector.begin() + static_cast<std::ptrdiff_t>(std::min(count, vector.size())));
}

}  // namespace

void RxSendWindow::on_data(const RxData& data, std::uint32_t serial, Time time, Duration silence) {
    std::uint32_t new_packets = 0;
    for (std::uint32_t part = 0; part < data.packets; ++part) {
        if (add_packet(data.sequence + part, serial + part, time, part == 0 ? silence : Duration{}))
            ++new_packets;
    }
    // Only the first packet of a run has a time that a round trip could start from.
    while (data.is_run && !sends_.empty() && sends_.back().serial - serial - 1 < data.packets - 1U)
        sends_.pop_back();
    first_copies += new_packets;
    bytes += std::uint64_t{data.bytes} * new_packets / std::max<std::uint32_t>(data.packets, 1);
    if (data.last) last_sequence_ = data.sequence + data.packets - 1;
}

// True for a packet's first copy.
bool RxSendWindow::add_packet(std::uint32_t sequence, std::uint32_t serial, Time time, Duration silence) {
    bool received = true;
    if (!comes_after(base_, sequence)) {
        if (const std::uint32_t index = sequence - base_; index >= widest_window) {
            drop_first(packets_, index - widest_window + 1);
            base_ = sequence - widest_window + 1;
        }
        packets_.resize(std::max<std::size_t>(packets_.size(), sequence - base_ + 1));
        Packet& packet = packets_[sequence - base_];
        // The same serial again is a system call that was retried.
        if (packet.sent && packet.serial == serial) return false;
        packet.serial = serial;
        packet.reported_missing = false;
        remember_send(serial, time);
        if (!std::exchange(packet.sent, true)) return true;
        received = packet.received;
    }
    ++resends;
    retire_old_resends();
    Resend& resend = recent_resends_.emplace_back(Resend{sequence, serial, time, silence});
    if (received) set_verdict(resend, Verdict::needless);
    return false;
}

void RxSendWindow::remember_send(std::uint32_t serial, Time time) {
    if (sends_.size() >= most_remembered) drop_first(sends_, most_remembered / 2);
    sends_.push_back({serial, time});
}

void RxSendWindow::on_ack(const RxAck& ack, Time arrived) {
    // It acknowledges what was never sent, so Rx ignores it too.
    if (comes_after(ack.first_packet, highest_sent() + 1)) return;
    sample_round_trip(ack, arrived);
    judge_resends(ack, arrived);
    if (comes_after(ack.first_packet, base_)) {
        drop_first(packets_, ack.first_packet - base_);
        base_ = ack.first_packet;
    }
    for (std::uint32_t index = 0; index < packets_.size(); ++index) {
        Packet& packet = packets_[index];
        const bool covered = base_ + index - ack.first_packet < ack.count;
        if (says_received(ack, base_ + index)) packet.received = true;
        packet.reported_missing =
            !packet.received &&
            (packet.reported_missing || (covered && comes_after(ack.echoed_serial, packet.serial)));
    }
}

void RxSendWindow::sample_round_trip(const RxAck& ack, Time arrived) {
    // The peer held a delayed ACK back on purpose.
    if (ack.reason == RxAck::Reason::delay) return;
    const auto send = std::ranges::find(sends_, ack.echoed_serial, &Send::serial);
    if (send == sends_.end()) return;
    if (arrived >= send->time) round_trips.add(arrived - send->time);
    sends_.erase(sends_.begin(), send + 1);
}

void RxSendWindow::judge_resends(const RxAck& ack, Time arrived) {
    const bool echoes = ack.echoed_serial != 0 && ack.reason != RxAck::Reason::delay;
    for (Resend& resend : recent_resends_) {
        if (echoes && ack.reason == RxAck::Reason::duplicate && resend.serial == ack.echoed_serial) {
            set_verdict(resend, Verdict::needless);
        } else if (resend.verdict == Verdict::pending && says_received(ack, resend.sequence)) {
            // If the ACK is older than the resend, or an earlier packet prompted it, the peer had this one
            // before the resend could reach it.
            const bool had_it_already =
                arrived < resend.time || (echoes && comes_after(resend.serial, ack.echoed_serial));
            set_verdict(resend, had_it_already ? Verdict::needless : Verdict::necessary);
        }
    }
}

void RxSendWindow::on_implicit_ack(Time arrived) {
    for (Resend& resend : recent_resends_) {
        // A peer that moves on much later may have had the packet all along.
        if (resend.verdict == Verdict::pending && arrived - recent_resends_.back().time < shortest_timeout) {
            set_verdict(resend, Verdict::necessary);
        }
    }
    base_ = highest_sent() + 1;
    packets_.clear();
}

void RxSendWindow::set_verdict(Resend& resend, Verdict verdict) {
    if (verdict == Verdict::needless && resend.verdict != Verdict::needless) ++needless_resends;
    resend.verdict = verdict;
}

void RxSendWindow::retire_old_resends() {
    if (recent_resends_.size() < most_remembered) return;
    retired_stalls_ += stalled_in_first(most_remembered / 2);
    drop_first(recent_resends_, most_remembered / 2);
}

Duration RxSendWindow::stalled() const {
    return retired_stalls_ + stalled_in_first(recent_resends_.size());
}

// A timer resends everything that is unacknowledged, and its silence was a stall if any of that was needed.
Duration RxSendWindow::stalled_in_first(std::size_t count) const {
    Duration total{};
    Duration burst_silence{};
    for (std::size_t index = 0; index < count; ++index) {
        const Resend& resend = recent_resends_[index];
        const bool new_burst = index == 0 || resend.silence >= burst_gap ||
                               resend.time - recent_resends_[index - 1].time >= shortest_timeout;
        if (new_burst) burst_silence = resend.silence;
        if (resend.verdict == Verdict::necessary) total += std::exchange(burst_silence, {});
    }
    return total;
}

bool RxSendWindow::has_unacknowledged() const {
    return std::ranges::any_of(packets_,
                               [](const Packet& packet) { return packet.sent && !packet.received; });
}

bool RxSendWindow::is_held_by_receiver() const {
    return !packets_.empty() && std::ranges::all_of(packets_, &Packet::received);
}

bool RxSendWindow::owes_resend() const {
    return std::ranges::any_of(packets_, &Packet::reported_missing);
}

void RxReceiveWindow::on_data(const RxData& data, std::uint32_t serial, Time arrived, SerialGap gap) {
    std::uint32_t first_copies = 0;
    for (std::uint32_t part = 0; part < data.packets; ++part) {
        if (add_packet(data.sequence + part, serial + part, arrived, part == 0 ? gap : SerialGap::none))
            ++first_copies;
    }
    packets += data.packets;
    if (first_copies == 0) return;
    bytes += std::uint64_t{data.bytes} * first_copies / data.packets;
    if (data.last) last_sequence_ = data.sequence + data.packets - 1;
}

// True if the packet is new.
bool RxReceiveWindow::add_packet(std::uint32_t sequence, std::uint32_t serial, Time arrived, SerialGap gap) {
    const std::uint32_t index = sequence - base_;
    const bool known = comes_after(base_, sequence) || (index < present_.size() && present_[index]);
    if (!known && index >= widest_window) return false;
    const bool newest = !newest_serial_ || comes_after(serial, *newest_serial_);
    if (newest) newest_serial_ = serial;
    if (known) {
        // With an old serial it was the network that made the copy, not the sender.
        resends += newest ? 1 : 0;
        needless_resends += newest ? 1 : 0;
        return false;
    }

    const Duration silence = std::max(arrived - last_progress_.value_or(arrived), Duration{});
    const bool fills_hole = index < present_.size();
    const bool is_late = silence >= shortest_timeout;
    const bool is_resend =
        fills_hole ? comes_after(serial, serial_of_highest_) : gap == SerialGap::just_before && is_late;
    if (is_resend) ++resends;
    if (is_resend || (is_late && (gap != SerialGap::none || has_hole()))) stalled += silence;
    last_progress_ = arrived;
    if (!fills_hole) {
        present_.resize(index + 1);
        serial_of_highest_ = serial;
    }
    present_[index] = true;
    pass_complete_part();
    return true;
}

bool RxReceiveWindow::on_own_ack(const RxAck& ack) {
    // Only a hole is passed. A packet past all those seen may just be late in a capture.
    const std::uint32_t consumed = ack.first_packet - base_;
    if (consumed == 0 || consumed > present_.size()) return false;
    std::fill_n(present_.begin(), consumed, true);
    pass_complete_part();
    return true;
}

void RxReceiveWindow::pass_complete_part() {
    const auto in_order =
        static_cast<std::uint32_t>(std::find(present_.begin(), present_.end(), false) - present_.begin());
    drop_first(present_, in_order);
    base_ += in_order;
}

}  // namespace rpcscope::correlate
