#include "source/capture/record_reader.h"

namespace rpcscope::source::capture {
namespace {

using Bytes = std::span<const std::uint8_t>;
using Progress = RpcMessage::Progress;

// At the start of a segment a looser test will do, which also finds a record of several fragments.
bool may_start_record(Bytes segment) {
    if (segment.size() == MARK_BYTES) return segment[0] == LAST_FRAGMENT >> 24;
    return segment.size() > MARK_BYTES && completed_header(segment.subspan(MARK_BYTES));
}

}  // namespace

void RecordReader::read(const Payload& bytes, const Interval& times) {
    if (!in_message() && bytes.shows(4) && is_tls_record(bytes.u32(0))) looks_like_tls_ = true;
    consume({.address = reinterpret_cast<std::uintptr_t>(bytes.seen.data()),
             .length = bytes.seen.size(),
             .starts_buffer = 1},
            times);
    if (bytes.shows(bytes.length)) return;
    accept_cut_header();
    consume({.length = bytes.length - bytes.seen.size(), .opaque = 1}, times);
}

// The framer wants a header up to its credentials, which a snap length of 96 cuts off.
void RecordReader::accept_cut_header() {
    if (framer_.state != FRAMER_IN_FRAGMENT || framer_.checked != 0) return;
    const std::uint16_t seen = framer_.head_length;
    const auto head = completed_header({head_.data(), seen});
    if (!head) return;
    framer_.head_length = std::min<std::uint64_t>(head->size(), std::uint64_t{seen} + framer_.remaining);
    framer_check_header(&framer_, head->data());
    framer_.head_length = seen;
}

void RecordReader::announce_unfinished() {
    if (in_message() && !announced_ && (framer_.head_length == HEAD_BYTES || framer_.head_closed != 0)) {
        emit_record(Progress::begun);
        announced_ = true;
    }
}

void RecordReader::pass_missing(std::uint64_t bytes) {
    consume({.length = bytes, .opaque = 1}, std::nullopt);
}

void RecordReader::lose_place() {
    framer_lose_place(&framer_);
    report_gap();
}

void RecordReader::consume(chunk piece, const std::optional<Interval>& times) {
    bool place_lost = false;
    if (times && piece.length > 0) times_.include(*times);
    while (piece.length > 0) {
        if (framer_.state == FRAMER_LOST) {
            search(piece);
            continue;
        }
        const auto step = framer_step(&framer_, &piece, head_.data());
        if (step == STEP_MESSAGE_BEGINS) {
            times_ = times.value_or(times_);
            announced_ = false;
            window_filled_at_.reset();
        } else if (step == STEP_MESSAGE_ENDED) {
            emit_record(announced_ ? Progress::finished : Progress::whole);
        } else if (step == STEP_PLACE_LOST) {
            place_lost = true;
        }
    }
    count_undecoded(piece.skipped);
    if (place_lost || piece.skipped > 0) report_gap();
}

void RecordReader::count_undecoded(std::uint64_t bytes) {
    undecoded_bytes_ += bytes;
    timeline_.count(Miss::undecoded_bytes, bytes);
}

void RecordReader::finish() {
    if (framer_in_message(&framer_) && !in_message())
        count_undecoded(framer_.message_bytes + framer_.mark_length);
}

// The framer's own search is rationed, to spare a live server. A file can be searched in full.
void RecordReader::search(chunk& piece) {
    if (piece.opaque != 0) return chunk_skip(&piece, piece.length);
    const Bytes bytes(reinterpret_cast<const std::uint8_t*>(piece.address), piece.length);
    const bool starts_here = piece.starts_buffer != 0 && may_start_record(bytes);
    chunk_skip(&piece, starts_here ? 0 : find_record_start(bytes));
    if (piece.length > 0) framer_guess(&framer_, false);
}

std::size_t RecordReader::find_record_start(Bytes bytes) const {
    if (bytes.size() < RECORD_START_BYTES) return bytes.size();
    const auto offsets = static_cast<std::uint32_t>(bytes.size() - RECORD_START_BYTES + 1);
    std::uint32_t found = offsets;
    if (usual_direction_ != Direction::outbound) found = find_record(bytes.data(), found, false);
    if (usual_direction_ != Direction::inbound) found = find_record(bytes.data(), found, true);
    return found < offsets ? found : bytes.size();
}

void RecordReader::emit_record(Progress progress) {
    if (framer_.resynced != 0 && !announced_) timeline_.count(Miss::resyncs);
    const auto direction = messages_.on_record(route_, {{head_.data(), framer_.head_length},
                                                        framer_.message_bytes,
                                                        times_,
                                                        progress,
                                                        framer_.anchored != 0,
                                                        window_filled_at_});
    if (!usual_direction_) usual_direction_ = direction;
    if (direction == Direction::inbound) carries_calls_ = true;
}

void RecordReader::report_gap() const {
    if (carries_calls_) emit(ConnectionEvent::Kind::gap, Direction::inbound);
    if (opposite_->carries_calls_) emit(ConnectionEvent::Kind::gap, Direction::outbound);
}

void RecordReader::report_retransmission() const {
    if (usual_direction_) {
        emit(ConnectionEvent::Kind::retransmit, *usual_direction_);
    } else if (opposite_->usual_direction_) {
        opposite_->emit(ConnectionEvent::Kind::retransmit, *opposite_->usual_direction_);
    }
}

void RecordReader::report_end(ConnectionEvent::Kind kind) const {
    if (carries_calls_) emit(kind, Direction::inbound);
}

void RecordReader::emit(ConnectionEvent::Kind kind, Direction direction) const {
    timeline_.emit(ConnectionEvent{
        .time = timeline_.now(), .kind = kind, .flow = route_.flow(direction), .direction = direction});
}

}  // namespace rpcscope::source::capture
