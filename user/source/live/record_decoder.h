#pragma once

#include "source/live/task_decoder.h"
#include "source/live/traffic_decoder.h"

namespace rpcscope::source {

/// Gives a record to the decoder of its kind.
inline void decode_record(record_header& header, TaskDecoder& tasks, TrafficDecoder& traffic) {
    switch (header.kind) {
        case RECORD_STREAM_MESSAGE:
        case RECORD_RX_DATAGRAM:
        case RECORD_DATAGRAM: return traffic.on_message(reinterpret_cast<message_record&>(header));
        case RECORD_RX_UNSEALED: return traffic.on_unsealed(as<unsealed_record>(header));
        case RECORD_SEGMENT_ARRIVED: return traffic.on_segment(as<segment_record>(header));
        case RECORD_DATAGRAM_ARRIVED: return traffic.on_datagram_arrival(as<datagram_arrival_record>(header));
        case RECORD_SEND_STALLED:
        case RECORD_SEND_DRAINED:
        case RECORD_SEND_RESUMED:
        case RECORD_SOCKET_DROPPED:
        case RECORD_STREAM_GAP:
        case RECORD_RETRANSMIT:
        case RECORD_SOCKET_CLOSING:
        case RECORD_SOCKET_DESTROYED: return traffic.on_socket(as<socket_record>(header));
        case RECORD_PREEMPTED_IN_SEND:
        case RECORD_PREEMPTED: return tasks.on_preempted(header);
        case RECORD_WAIT_TARGET: return tasks.on_wait_target(as<wait_target_record>(header));
        case RECORD_BLOCKED:
        case RECORD_SAMPLE:
        case RECORD_WAKE: return tasks.on_stack(as<stack_record>(header));
        case RECORD_RESUMED: return tasks.on_resumed(as<resume_record>(header));
        default: return tasks.on_task(as<task_record>(header));
    }
}

}  // namespace rpcscope::source
