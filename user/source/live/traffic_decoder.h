#pragma once

#include "bpf/records.h"
#include "source/live/arrivals.h"
#include "source/reorder_buffer.h"
#include "source/rpc_decoder.h"

namespace rpcscope::source {

/// Turns the probes' records about sockets into events, and joins each message to its arrival.
class TrafficDecoder {
  public:
    explicit TrafficDecoder(ReorderBuffer& events) : events_(events) {}

    void on_segment(const segment_record& record);
    void on_datagram_arrival(const datagram_arrival_record& record);
    /// Of `record.head`, only `record.head_length` bytes are read.
    void on_message(const message_record& record);
    void on_socket(const socket_record& record);
    /// A socket is gone, or the trace is over.
    void report_undecoded(const socket_summary& socket, Time time);
    /// Adds what the probes know of a socket, and /proc does not.
    void complete(SocketState& socket) const;
    void note_loss(Time time) { streams_.note_loss(time); }

  private:
    struct KnownSocket {
        std::uint64_t kernel_socket = 0;
        std::uint32_t receive_buffer = 0;
    };

    void decode_rpc(const message_record& record, const Transfer& transfer);
    void decode_rx(const message_record& record, const Transfer& transfer);
    void find_unnamed_peer(const message_record& record, Transfer& transfer);
    void join_stream_arrival(const message_record& record, Transfer& transfer);
    void join_datagram_arrival(const message_record& record, Transfer& transfer);

    ReorderBuffer& events_;
    RpcDecoder rpc_;
    StreamArrivals streams_;
    DatagramArrivals datagrams_;
    BoundedCache<SocketId, KnownSocket> sockets_{14 * 1024};
    BoundedCache<SocketId, bool> rpc_datagram_sockets_{7 * 1024};
    /// Where each recent UDP call went, by socket and XID.
    BoundedCache<std::uint64_t, Endpoint> called_{14 * 1024};
    /// When the first byte came, for each inbound message that has been announced and is not finished.
    BoundedCache<std::uint64_t, std::optional<Time>> unfinished_{14 * 1024};
};

}  // namespace rpcscope::source
