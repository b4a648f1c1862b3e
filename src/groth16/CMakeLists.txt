filprove_layer(groth16 PUBLIC filprove_r1cs)

# So that libfilprove-groth16.a can leave out VerifyingKey::digest, and with it OpenSSL.
set_source_files_properties(verifying_key.cpp PROPERTIES COMPILE_OPTIONS -ffunction-sections)
