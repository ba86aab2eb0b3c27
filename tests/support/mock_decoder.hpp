#pragma once

namespace cudavision::test {

// Registers `mockdec`, which takes raw video and negotiates as nvcodec's decoders do: it selects
// CUDA caps if any allowed caps list them, at any format and size, and ignores a rejection. Under
// CUDA caps its buffers are padded system memory, so it needs no GPU.
void register_mock_decoder();

}  // namespace cudavision::test
