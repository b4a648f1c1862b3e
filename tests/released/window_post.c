/* Proves a WindowPoSt of one or two 2 KiB sectors under a test key, verifies it, and writes it to standard output.
 *
 *   window_post KEY_FOLDER RANDOMNESS_IN_HEX VANILLA_PROOF... >proof.bin
 */
#include <filprove/filprove.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SECTORS = 2, MOST_BYTES = 1 << 16 };

static void die(const char* what, const char* why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(1);
}

static void check(filprove_error* error) {
  if (error != NULL) die("filprove", filprove_error_message(error));
}

static filprove_bytes read_file(const char* path, uint8_t buffer[MOST_BYTES]) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) die(path, "cannot open it");
  const filprove_bytes bytes = {buffer, fread(buffer, 1, MOST_BYTES, file)};
  if (!feof(file)) die(path, "cannot read it, or it is too long");
  fclose(file);
  return bytes;
}

static void read_hex(const char* text, uint8_t bytes[32]) {
  if (strlen(text) != 64 || strspn(text, "0123456789abcdefABCDEF") != 64) die(text, "expected 64 hex digits");
  for (size_t i = 0; i < 32; ++i) {
    const char digits[] = {text[2 * i], text[2 * i + 1], 0};
    bytes[i] = (uint8_t)strtoul(digits, NULL, 16);
  }
}

int main(int argc, char** argv) {
  if (argc < 4 || argc > 3 + MOST_SECTORS) die("usage", "window_post KEY_FOLDER RANDOMNESS VANILLA_PROOF...");

  static uint8_t buffers[MOST_SECTORS][MOST_BYTES];
  filprove_bytes vanilla[MOST_SECTORS];
  filprove_request request = {
      .kind = FILPROVE_WINDOW_POST, .proof_type = FILPROVE_UNSET, .sector_size = 2048, .vanilla = vanilla};
  read_hex(argv[2], request.randomness);
  for (int i = 0; i < argc - 3; ++i) vanilla[request.vanilla_count++] = read_file(argv[3 + i], buffers[i]);

  char params[4096];
  snprintf(params, sizeof params, "params=%s", argv[1]);
  const char* settings[] = {params, "test_keys=true", NULL};

  filprove_engine* engine;
  filprove_job* job;
  filprove_bytes proof;
  filprove_statement statement;
  check(filprove_engine_open(settings, &engine));
  check(filprove_engine_submit(engine, &request, &job));
  check(filprove_job_wait(job, &proof, &statement));
  check(filprove_engine_verify(engine, &statement, proof)); /* The engine has done so already. */
  if (fwrite(proof.data, 1, proof.size, stdout) != proof.size || fflush(stdout) != 0) die("output", "cannot write");

  filprove_job_free(job);
  filprove_engine_close(engine);
  return 0;
}
