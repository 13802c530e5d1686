#include "source/narrow/library_names.h"

// tests/narrowing/libraries.txt has a case for each role, which is run with every name here.
const LibraryNames library_names[] = {
    // The language finds these in the library, and the library depends on no other.
    {"C++", ROLE_STANDARD_NAMESPACE, "std"},
    // Braced lists, typeid, new, casts, structured bindings and <=> have these types or call these.
    {"C++", ROLE_IMPLICIT,
     "initializer_list type_info bad_alloc bad_cast bad_typeid align_val_t nothrow_t destroying_delete_t "
     "size_t ptrdiff_t nullptr_t terminate tuple_size tuple_element strong_ordering weak_ordering "
     "partial_ordering"},
    // Range loops, structured bindings, <=> and gcc's source_location look for these.
    {"C++", ROLE_IMPLICIT_MEMBER, "begin end get value type less equal greater equivalent unordered __impl"},
    {"C++", ROLE_IMPLICIT_CALL, "begin end get"},
    // The compiler rewrites a coroutine into calls of these, and cannot without the handle.
    {"C++", ROLE_COROUTINE_SIGN, "coroutine_handle"},
    {"C++", ROLE_COROUTINE, "coroutine_traits coroutine_handle"},
    {"C++", ROLE_COROUTINE_MEMBER,
     "promise_type get_return_object get_return_object_on_allocation_failure initial_suspend final_suspend "
     "unhandled_exception return_void return_value yield_value await_transform await_ready await_suspend "
     "await_resume from_address address"},
    // source_location spells a signature, as __PRETTY_FUNCTION__ does.
    {"C++", ROLE_READS_SIGNATURE, "function_name"},
    // These hand out what `typeid` gave in the library's own code.
    {"C++", ROLE_READS_TYPE_NAME, "any make_any target_type type_info type_index"},
    // A facet's id is a zero, and every stream leads to one.
    {"C++", ROLE_ZERO_OWNER, "locale"},
    {"C++", ROLE_ZERO_TYPE, "id"},
    // Nothing converts to a list of a class without naming that class.
    {"C++", ROLE_LIST, "vector"},
    // A string's own operators for printing and comparing need no conversion, and so win.
    {"C++", ROLE_STRING, "string"},
    {"C++", ROLE_STREAM, "ostream"},
    // torch's own additions to these are specialisations for its types.
    {"C++", ROLE_GENERIC_NAMESPACE, "std __gnu_cxx"},

    // gcc turns other calls into these, but only if they are declared.
    {"C", ROLE_IMPLICIT, "stpcpy mempcpy"},
    // What `assert` calls.
    {"C", ROLE_ASSERTION, "__assert_fail"},

    // The built-in variables, a launch, and the functions that device code has without a definition.
    {"CUDA", ROLE_CUDA_IMPLICIT,
     "dim3 uint3 threadIdx blockIdx blockDim gridDim warpSize cudaError_t cudaSuccess cudaStream_t "
     "cudaKernel_t cudaLaunchKernel cudaLaunchDevice cudaLaunchDeviceV2 cudaGetParameterBuffer "
     "cudaGetParameterBufferV2 atexit exit malloc free memcpy memset printf __assert_fail __assertfail"},
    // The stub includes the host's versions of CUDA's own maths functions, which call these.
    {"CUDA", ROLE_CUDA_IMPLICIT,
     "sqrt exp exp2 log log2 log1p fabs floor round sin cos erf erfc erfcf fmod rint isinf isnan signbit "
     "__isinf __isnan __signbit __signbitf copysign"},
    // The stub registers and launches kernels through these.
    {"CUDA", ROLE_CUDA_PREFIX, "__cuda"},
    // At this struct, cudafe++ writes the wrappers of extended lambdas, which call std's functions.
    {"CUDA", ROLE_LAMBDA_SIGN, "__nv_lambda_preheader_injection"},
    {"CUDA", ROLE_LAMBDA, "forward move"},
    // How device code reports a failure.
    {"CUDA", ROLE_ASSERTION, "__assertfail"},
    {"CUDA", ROLE_DEVICE_PRINT, "printf"},

    // Its constants are device variables in the device pass only, and the stub names them on the host.
    {"CCCL", ROLE_DEVICE_CONSTANTS, "cuda thrust cub"},
    // It knows nothing of torch.
    {"CCCL", ROLE_GENERIC_NAMESPACE, "cuda thrust cub"},

    // Its tables are C structs, so filling one runs no code unless its values do.
    {"Python", ROLE_PLAIN_STRUCT, "PyType_Spec PyType_Slot PyMethodDef PyGetSetDef"},

    // Its large functions are the same in every module, and know no library but C++'s.
    {"pybind11", ROLE_BINDING_NAMESPACE, "pybind11"},
    // It returns what `typeid` gives.
    {"pybind11", ROLE_READS_TYPE_NAME, "type_id"},
    // torch's own additions to it are specialisations for its types.
    {"pybind11", ROLE_GENERIC_NAMESPACE, "pybind11"},

    // at::Tensor has a member for each operator, and so for most short words. No other class comes near.
    {"torch", ROLE_TENSOR, "Tensor"},
    {"torch", ROLE_TENSOR_NAMESPACE, "at"},
    // These cut a type's name out of __PRETTY_FUNCTION__, or hash it.
    {"torch", ROLE_READS_SIGNATURE,
     "get_fully_qualified_type_name get_type_index TypeIdentifier TypeName addTypeMetaData"},
    // It returns what `typeid` gives.
    {"torch", ROLE_READS_TYPE_NAME, "demangle_type"},
    // As with a vector, nothing converts to it without naming its element's class.
    {"torch", ROLE_LIST, "ArrayRef"},
};

const size_t library_names_count = sizeof library_names / sizeof *library_names;
