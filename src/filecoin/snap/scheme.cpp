#include "filecoin/snap/snap.hpp"

namespace filprove::filecoin::snap {
namespace {

void synthesize_blank(r1cs::Composer& composer, CircuitId id) {
  synthesize(composer, Shape(id), {}, 0, PartitionProof::blank(Shape(id)));
}

}  // namespace

constinit const Scheme kScheme{
    .first_version = 0,
    .last_version = 0,
    .mainnet_version = 0,
    .file_prefix = "v28-empty-sector-update-merkletree-poseidon_hasher-",
    .sizes = {{
        {1, 1, "8-0-0-fb9e095bebdd77511c0269b967b4d87ba8b8a525edaa0e165de23ba454510194",
         "eadad9784969890d30f2749708c79771", "311f92a3e75036ced01b1c0025f1fa0c"},
        {4, 1, "8-0-0-92180959e1918d26350b8e6cfe217bbdd0a2d8de51ebec269078b364b715ad63",
         "abd80269054d391a734febdac0d2e687", "5aedd2cf3e5c0a15623d56a1b43110ad"},
        {16, 1, "8-0-0-61fa69f38b9cc771ba27b670124714b4ea77fbeae05e377fb859c4a43b73a30c",
         "994c5b7d450ca9da348c910689f2dc7f", "c3ad7bb549470b82ad52ed070aebb4f4"},
        {16, 1, "8-8-0-3b7f44a9362e3985369454947bc94022e118211e49fd672d52bec1cbfd599d18",
         "3a6941983754737fde880d29c7094905", "1b3cfd761a961543f9eb273e435a06a2"},
        {16, 1, "8-8-2-102e1444a7e9a97ebf1e3d6855dcc77e66c011ea66f936d9b2c508f87f2f83a7",
         "80e366df2f1011953c2d01c7b7c9ee8e", "1a392e7b759fb18e036c7559b5ece816"},
    }},
    .synthesize_blank = synthesize_blank,
    .public_inputs = public_inputs,
    .decode = decode,
    .make_synthetic = make_synthetic,
};

}  // namespace filprove::filecoin::snap
