#pragma once

#include <vector>

#include "common/gst_ptr.hpp"

// Determines whether neighboring elements can handle CUDA memory. Caps alone are not enough: many
// stock filters pass any memory type through a caps query but cannot process it, a tee lists CUDA
// memory if any branch does, and NVIDIA's decoders select it whenever it is listed, at any format
// and size.
namespace cudavision {

// Whether every consumer of `source` lists CUDA memory explicitly, or one accepts nothing else.
bool is_cuda_requested(GstPad* source);

// Whether `result`, the answer to a caps query on `sink`, may list CUDA memory: either every
// element back to the producer supports it, or upstream has no alternative. `filter` is the
// query's, or null.
bool may_offer_cuda(GstPad* sink, const GstCaps* result, const GstCaps* filter);

// Whether this pad's buffers reach an element that has other inputs too.
bool feeds_mixer(GstPad* source);

// Runs an allocation query on each branch of every tee downstream, because a tee's own answer omits
// their pools. Call it from the streaming thread.
std::vector<Ptr<GstQuery>> query_branch_allocations(GstPad* source);

// Returns the caps that upstream has set for `sink`, even if they were rejected, or null.
Ptr<GstCaps> get_upstream_caps(GstPad* sink);

}  // namespace cudavision
