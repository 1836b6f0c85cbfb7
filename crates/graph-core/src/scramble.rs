//! Choices that look random and need no generator.

/// At most `count` of `nodes`, in an order that looks random and is the same on every run.
pub fn fixed_sample(nodes: impl IntoIterator<Item = u32>, count: usize) -> Vec<u32> {
    let mut sample = Vec::from_iter(nodes);
    sample.sort_by_cached_key(|&node| mix(node.into()));
    sample.truncate(count);
    sample
}

/// Scrambles 64 bits one to one, with the finaliser of SplitMix64.
#[inline(always)]
pub fn mix(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
