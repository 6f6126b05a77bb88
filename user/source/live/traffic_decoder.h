#pragma once

#include "bpf/records.h"
#include "source/live/arrivals.h"
#include "source/live/datagram_peers.h"
#include "source/live/probes.h"
#include "source/reorder_buffer.h"
#include "source/rpc_decoder.h"

namespace rpcscope::source {

/// Turns the probes' records about sockets into events, and joins each message to its arrival.
class TrafficDecoder {
  public:
    TrafficDecoder(ReorderBuffer& events, Hooks hooks, FileHandles* file_handles = nullptr);

    void on_segment(const segment_record& record);
    void on_datagram_arrival(const datagram_arrival_record& record);
    /// Fills in the arrivals of a TCP message that the probes did not keep. Messages must come here as they
    /// leave the ring, before any is held back.
    void join_stream_arrival(message_record& record);
    /// Of `record.head`, only `record.head_length` bytes are read.
    void on_message(message_record& record);
    void on_unsealed(const unsealed_record& record);
    /// Fills in what a call's and its reply's records say. False if either cannot be decoded.
    bool describe(const message_record& call, const message_record& reply, OrdinaryCall& event);
    /// Every message from before `time` has come.
    void complete_until(Time time);
    void on_socket(const socket_record& record);
    /// A socket is gone, or the trace is over.
    void report_undecoded(const socket_summary& socket, Time time);
    /// Adds what the probes know of a socket, and /proc does not.
    void complete(SocketState& socket, const Probes& probes) const;
    void note_loss(Time time) { streams_.note_loss(time); }

  private:
    struct KnownSocket {
        std::uint64_t kernel_socket = 0;
        std::uint32_t receive_buffer = 0;
    };

    void decode_rpc(const message_record& record, const Transfer& transfer);
    void decode_rx(const message_record& record, const Transfer& transfer);
    /// False if it has to wait for that, or is left out.
    bool find_unnamed_peer(message_record& record);
    /// `kept` is that byte's arrival if the probes have it, and otherwise 0.
    [[nodiscard]] std::optional<Time> first_unread(std::uint64_t kernel_socket, std::uint32_t sequence,
                                                   std::uint64_t kept) const;
    void decode(const message_record& record);
    [[nodiscard]] bool must_wait_for_call(const message_record& record) const;
    void join_datagram_arrival(const message_record& record, Transfer& transfer);

    ReorderBuffer& events_;
    Hooks hooks_;
    RpcDecoder rpc_;
    StreamArrivals streams_;
    DatagramArrivals datagrams_;
    BoundedCache<SocketId, KnownSocket> sockets_{14 * 1024};
    BoundedCache<SocketId, bool> rpc_datagram_sockets_{7 * 1024};
    DatagramPeers peers_;
    /// A call can still be in its reader's journal when another thread's reply to it comes.
    RecordBytes early_replies_;
    /// When the first byte came, for each inbound message that has been announced and is not finished.
    BoundedCache<std::uint64_t, std::uint64_t> unfinished_{14 * 1024};
};

}  // namespace rpcscope::source
