/* chirp.h: condor_chirp. It waits for daemons that are restarting or out of reach, as long as the job lives.
 */
#pragma once

/* "words" are the command and its arguments. */
int chirp_main(int count, char **words);
