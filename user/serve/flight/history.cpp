#include "serve/flight/history.h"

#include "source/recording/decoder.h"
#include "source/recording/recording_writer.h"

namespace rpcscope::serve {
namespace {

constexpr std::size_t block_bytes = std::size_t{256} << 10;
constexpr Duration segment_length = std::chrono::seconds(1);
constexpr std::size_t segment_bytes = History::most_bytes / 16;

struct TextSink : source::ByteSink {
    std::string text;

    void write(std::string bytes) override { text += bytes; }
};

void replay(const std::vector<std::string>& blocks, source::StackPool& stacks, EventSink& sink) {
    source::recording::BlockUnpacker unpacker;
    source::recording::Decoder decoder(stacks);
    Event event;
    for (const std::string_view block : blocks) {
        source::recording::Cursor records(unpacker.unpack(block.substr(source::recording::word_bytes)));
        while (!records.empty()) {
            if (decoder.decode(records, event) == source::recording::Decoder::Found::event)
                sink.on_event(event);
        }
    }
}

}  // namespace

void History::append(const Event& event) {
    if (const auto* started = std::get_if<TraceStarted>(&event)) {
        open_.start = started->time;
    } else {
        encode(event, open_.blocks);
    }
}

void History::encode(const Event& event, std::vector<std::string>& blocks) {
    encoder_->append(event, records_);
    if (records_.size() >= block_bytes) pack(blocks);
}

void History::pack(std::vector<std::string>& blocks) {
    std::string& block = blocks.emplace_back(packer_.pack(records_));
    block.shrink_to_fit();
    records_.clear();
    open_.bytes += block.size();
    bytes_appended_ += block.size();
    // The latest stays, however long the tracer was stopped: a capture may be about to take it.
    while (ended_.size() > 1 &&
           (ended_bytes_ + open_.bytes > most_bytes || open_.start - ended_.front()->start > longest)) {
        ended_bytes_ -= ended_.front()->bytes;
        ended_.pop_front();
    }
}

bool History::is_cut_due(Time now) const {
    return now - open_.start >= segment_length || open_.bytes >= segment_bytes;
}

void History::cut(Time now, const std::vector<Event>& checkpoint) {
    pack(open_.blocks);
    ended_bytes_ += open_.bytes;
    ended_.push_back(std::make_shared<const Segment>(std::exchange(open_, {})));
    begin_segment(now, checkpoint);
}

void History::begin_segment(Time now, const std::vector<Event>& checkpoint) {
    open_.start = now;
    encoder_ = std::make_unique<source::recording::Encoder>();
    for (const Event& event : checkpoint) encode(event, open_.checkpoint);
    pack(open_.checkpoint);
    encoder_ = std::make_unique<source::recording::Encoder>();
}

Segments History::since(Time from, std::uint64_t calls, Time limit) const {
    auto first = ended_.end();
    std::uint64_t earlier_calls = 0;
    for (Time end = open_.start; first != ended_.begin(); end = (*first)->start) {
        if (end <= limit || (end <= from && earlier_calls >= calls)) break;
        --first;
        if (end <= from) earlier_calls += (*first)->calls;
    }
    // The lead-in is there to show where threads idle, and a segment with no call cannot show that.
    while (first != ended_.end() && first + 1 != ended_.end() && first[1]->start <= from &&
           (*first)->calls == 0)
        ++first;
    return {first, ended_.end()};
}

std::string recording_of(Segments segments, TraceStarted start) {
    TextSink sink;
    std::size_t bytes = 0;
    for (const auto& segment : segments) bytes += segment->bytes;
    sink.text.reserve(bytes + bytes / 8);

    source::RecordingWriter writer(sink);
    start.wall_time += segments.front()->start - start.time;
    start.time = segments.front()->start;
    writer.on_event(start);
    source::StackPool stacks;
    replay(segments.front()->checkpoint, stacks, writer);
    for (auto& segment : segments) replay(std::exchange(segment, nullptr)->blocks, stacks, writer);
    writer.finish();
    return std::move(sink.text);
}

}  // namespace rpcscope::serve
