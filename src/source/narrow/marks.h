// Words that pass through the compilers in string literals, and are looked for in what comes out.
#pragma once

// In `{ throw "cuweld body 7"; }`, which stands for a body that was set aside.
#define BODY_MARK "cuweld body "
// Stands, likewise, for a body that only the device compiler needs.
#define DEVICE_BODY_MARK "cuweld device body"
// The preprocessor writes this for the source root in __FILE__.
#define FILE_MARK "cuweld_root_of_file/"
