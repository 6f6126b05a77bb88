#include "source/recording/recording_writer.h"

#include "source/recording/bytes.h"

namespace rpcscope::source {

using namespace recording;

RecordingWriter::RecordingWriter(ByteSink& sink) : sink_(sink) {
    sink_.write(std::string(magic) + word_of(format_version));
    append_varint(block_, blocks_written_);
}

void RecordingWriter::on_event(const Event& event) {
    encoder_.append(event, block_);
    const Time time = time_of(event);
    if (time < block_due_ && block_.size() < usual_block_bytes) return;
    write_block();
    block_due_ = time + block_interval;
}

void RecordingWriter::finish() {
    append_varint(block_, static_cast<unsigned>(Control::end));
    append_varint(block_, 0);
    write_block();
}

/// Each block starts with its number, since it only makes sense after all those before it.
void RecordingWriter::write_block() {
    sink_.write(packer_.pack(block_));
    block_.clear();
    append_varint(block_, ++blocks_written_);
}

}  // namespace rpcscope::source
