/* tests/e2e/native/forms.sh runs every form of every row on a device, and compares the results with
 * those after DPC++'s translator. It fails if a form was not run.
 *
 * Some forms are missing because the back end gets them wrong: an address inside a variable as part
 * of another constant, `<` on vectors of i1, atomic loads and stores, a memmove between address
 * spaces, an alloca aligned to 256 bytes, a conversion that both saturates and rounds,
 * OpenCL's convert_ between integers and its votes in a group, an asynchronous copy from an array,
 * and the address of a function. */
#include "daemon/engine/tested_forms.h"

#include "daemon/engine/spirv_forms.h"

#define INTEGER "{i8,i16,i32,i64}"
#define FLOAT "{f16,f32,f64}"
#define NUMBER "{i8,i16,i32,i64,f16,f32,f64}"
#define POINTER "{p0,p1,p2,p3,p4}"
#define WRITABLE "{p0,p1,p3,p4}"
#define ANY_SHAPE "{,vN}"
#define EITHER_NAME "{,__spirv_ocl_}"
#define ON_ANY "{, on vectors}"
#define ROUNDING "{,_rte,_rtz,_rtp,_rtn}"
#define OPENCL_INTEGER "{char,uchar,short,ushort,int,uint,long,ulong}"
#define PLACE "{, in an aggregate, in a variable of p1, in a variable of p2}"

/* clang-format off */
const char *const tested_forms[] = {
    /* Types. */
    "vector of {2,3,4,8,16}",
    "member " ANY_SHAPE NUMBER,
    "member {i1,vNi1,i24,i40,i48,i56,p0,p1,p2,p3,p4,struct,array}",
    "{packed,empty} struct",

    /* Arithmetic and comparisons. */
    "{add,sub,mul,udiv,sdiv,urem,srem,shl,lshr,ashr,and,or,xor} " ANY_SHAPE INTEGER,
    "{and,or,xor,add,sub} " ANY_SHAPE "i1",
    "{fneg,fadd,fsub,fmul,fdiv} " ANY_SHAPE FLOAT,
    "icmp {eq,ne,ugt,uge,ult,ule,sgt,sge,slt,sle} " ANY_SHAPE INTEGER,
    "icmp {eq,ne,ugt,uge,ult,ule,sgt,sge,slt,sle} i1",
    "icmp {eq,ne} vNi1",
    "icmp {eq,ne,ugt,uge,ult,ule,sgt,sge,slt,sle} " POINTER,
    "fcmp {oeq,ogt,oge,olt,ole,one,ord,uno,ueq,ugt,uge,ult,ule,une} " ANY_SHAPE FLOAT,

    /* Conversions. */
    "trunc " INTEGER " to i1",
    "trunc {i16 to i8,i32 to i8,i32 to i16,i64 to i8,i64 to i16,i64 to i32}",
    "trunc vN" INTEGER " to vNi1",
    "trunc vN{i16,i32,i64} to vNi8", "trunc vN{i32,i64} to vNi16", "trunc vNi64 to vNi32",
    "{zext,sext} i1 to " INTEGER,
    "{zext,sext} {i8 to i16,i8 to i32,i8 to i64,i16 to i32,i16 to i64,i32 to i64}",
    "{zext,sext} vNi1 to vN" INTEGER,
    "{zext,sext} vNi8 to vN{i16,i32,i64}", "{zext,sext} vNi16 to vN{i32,i64}",
    "{zext,sext} vNi32 to vNi64",
    "fptrunc {f32 to f16,f64 to f16,f64 to f32,vNf32 to vNf16,vNf64 to vNf16,vNf64 to vNf32}",
    "fpext {f16 to f32,f16 to f64,f32 to f64,vNf16 to vNf32,vNf16 to vNf64,vNf32 to vNf64}",
    "{fptoui,fptosi} " FLOAT " to " INTEGER,
    "{fptoui,fptosi} vN" FLOAT " to vN" INTEGER,
    "{uitofp,sitofp} " INTEGER " to " FLOAT,
    "{uitofp,sitofp} vN" INTEGER " to vN" FLOAT,
    "uitofp i1 to " FLOAT, "uitofp vNi1 to vN" FLOAT,
    "ptrtoint " POINTER " to " INTEGER,
    "inttoptr " INTEGER " to " POINTER,
    "addrspacecast {p0,p1,p3} to p4", "addrspacecast p4 to {p0,p1,p3}",
    "bitcast {i16,f16} to {i16,f16,vNi8}", "bitcast vNi8 to {i16,f16}",
    "bitcast {i32,f32} to {i32,f32,vNi8,vNi16,vNf16}", "bitcast vN{i8,i16,f16} to {i32,f32}",
    "bitcast {i64,f64} to {i64,f64,vNi8,vNi16,vNf16,vNi32,vNf32}",
    "bitcast vN{i8,i16,f16,i32,f32} to {i64,f64}",
    "bitcast vN" NUMBER " to vN" NUMBER,

    /* Values that are only passed on. */
    "{phi,freeze,parameter,call,ret,load,store,extractvalue,insertvalue} " ANY_SHAPE NUMBER,
    "{phi,freeze,parameter,call,ret,load,store,extractvalue,insertvalue} {i1,vNi1,p0,p1,p2,p3,p4}",
    "{parameter,call,ret,load,store,extractvalue,insertvalue} {struct,array}",
    "select " ANY_SHAPE NUMBER " by i1",
    "select {i1,vNi1,p0,p1,p2,p3,p4} by i1",
    "select vN{i1,i8,i16,i32,i64,f16,f32,f64} by vNi1",
    "{extractvalue,insertvalue} in {,nested }{struct,array}",
    "{extractelement,insertelement,shufflevector} vN{i1,i8,i16,i32,i64,f16,f32,f64}",
    "{extractelement,insertelement} at {constant,variable} " INTEGER,

    /* Control flow. */
    "br {label,i1}",
    "switch {i8,i16,i32,i64}",
    "{call,ret} void",
    "parameter {byval,sret} {p0,p4}",

    /* Memory. */
    "alloca {in p0,in a later block}",
    "load{, volatile} through " POINTER,
    "store{, volatile} through " WRITABLE,
    "getelementptr " POINTER,
    "getelementptr by " INTEGER,
    "read-only variable of {p1,p2}",
    "mutable variable of {p1,p3}",
    "alloca aligned to {1,2,4,8,16,32,64,128}",
    "{load,store,variable} aligned to {1,2,4,8,16,32,64,128,256,512,1024,2048,4096}",
    "atomicrmw {xchg,add,sub,and,or,xor,max,min,umax,umin} {i32,i64}",
    "atomicrmw {xchg,fadd,fsub,fmax,fmin} {f32,f64}",
    "cmpxchg {i32,i64}",
    "{atomicrmw,cmpxchg} through {p1,p3,p4}",
    "fence void",

    /* Constants. */
    "{constant,zero,undef,poison} " ANY_SHAPE NUMBER PLACE,
    "{constant,zero} {struct,array}" PLACE,
    "{undef,poison} {struct,array}",
    "{constant,zero,undef,poison} {i1,vNi1}{, in an aggregate, in a variable of p1}",
    "{zero,undef,poison} " POINTER PLACE,
    "{constant,zero,undef,poison} {i1,i8,i16,i32,i64,f16,f32,f64} in a vector",
    "{undef,poison,zero} " ANY_SHAPE NUMBER " in a variable of p3",
    "{undef,poison,zero} {i1,p0,p1,p2,p3,p4,struct,array} in a variable of p3",
    "address {p1,p2,p3}" PLACE,
    "address inside a text {p1,p2}" PLACE,
    "{address inside a text,constant getelementptr} {p1,p2,p3,p4}",
    "constant addrspacecast p4" PLACE,
    "constant inttoptr " POINTER PLACE,
    "constant ptrtoint i64" PLACE,
    "constant {add,sub} i64",

    /* Intrinsics. */
    "llvm.{abs,smin,smax,umin,umax,ctpop,ctlz,cttz,bitreverse,fshl,fshr}." ANY_SHAPE INTEGER,
    "llvm.{sadd,uadd,ssub,usub}.sat." ANY_SHAPE INTEGER,
    "llvm.{uadd,usub}.with.overflow." ANY_SHAPE INTEGER,
    "llvm.bswap." ANY_SHAPE "{i16,i32,i64}",
    "llvm.{scmp,ucmp}.{i8,i32}." INTEGER,
    "llvm.{fabs,copysign,fma,fmuladd,sqrt}." ANY_SHAPE FLOAT,
    "llvm.{floor,ceil,trunc,rint,nearbyint,round,roundeven}." ANY_SHAPE FLOAT,
    "llvm.{minnum,maxnum,minimum,maximum,is.fpclass}." ANY_SHAPE FLOAT,
    "llvm.{exp,exp2,log,log2,log10,pow}." ANY_SHAPE FLOAT,
    "llvm.{sin,cos,tan,asin,acos,atan,atan2,sinh,cosh,tanh}." ANY_SHAPE FLOAT,
    "llvm.vector.reduce.{add,mul,and,or,xor,smin,smax,umin,umax}.vN" INTEGER,
    "llvm.vector.reduce.{fadd,fmul,fmin,fmax}.vN" FLOAT,
    "llvm.memcpy." WRITABLE "." POINTER ".{i32,i64}{, of variable size}",
    "llvm.memmove.{p0.p0,p1.p1,p3.p3,p4.p4}.{i32,i64} of variable size",
    "llvm.memset." WRITABLE ".{i32,i64}{, of variable size}",
    "llvm.expect.{i1,i32,i64}",
    "llvm.{assume,trap,experimental.noalias.scope.decl}",
    "llvm.lifetime.{start,end}.p0",
    "llvm.invariant.{start,end}.{p0,p1,p4}",
    "llvm.ptr.annotation.{p0,p1,p4}.p1", "llvm.var.annotation.{p0,p4}.p1",

    /* Built-ins. */
    EITHER_NAME "{acos,asin,atan,cos,sin,tan}{,h,pi}" ON_ANY,
    EITHER_NAME "{atan2,atan2pi,degrees,radians,cbrt,erf,erfc,exp,exp2,exp10,expm1,lgamma}" ON_ANY,
    EITHER_NAME "{log,log2,log10,log1p,logb,ilogb,rsqrt,sqrt,tgamma,hypot,pow,powr,pown}" ON_ANY,
    EITHER_NAME "{ldexp,rootn,ceil,fabs,floor,rint,round,trunc,sign,copysign,fdim,fmax,fmin}" ON_ANY,
    EITHER_NAME "{fmod,maxmag,minmag,nextafter,remainder,step,fma,mad,mix,smoothstep}" ON_ANY,
    EITHER_NAME "{native,half}_{cos,sin,tan,exp,exp2,exp10,log,log2,log10}" ON_ANY,
    EITHER_NAME "{native,half}_{recip,rsqrt,sqrt,divide,powr}" ON_ANY,
    EITHER_NAME "{,fast_}{length,normalize,distance}" ON_ANY,
    EITHER_NAME "{clz,ctz,popcount,rotate,bitselect,select}" ON_ANY,
    EITHER_NAME "printf",
    "{__spirv_ocl_cross,cross,__spirv_Dot,dot} on vectors",
    "__spirv_ocl_{nan,fmax_common,fmin_common,fclamp}" ON_ANY,
    "__spirv_ocl_{fract,modf,sincos,frexp,lgamma_r,remquo}" ON_ANY,
    "{,__spirv_ocl_s_,__spirv_ocl_u_}{abs,abs_diff,add_sat,sub_sat,hadd,rhadd,max,min}" ON_ANY,
    "{,__spirv_ocl_s_,__spirv_ocl_u_}{mul_hi,mad_hi,mad_sat,mul24,mad24,clamp,upsample}" ON_ANY,
    "__spirv_{IsNan,IsInf,IsFinite,IsNormal,SignBitSet,Ordered,Unordered,FUnordNotEqual}" ON_ANY,
    "__spirv_FOrd{Equal,NotEqual,LessThan,LessThanEqual,GreaterThan,GreaterThanEqual}" ON_ANY,
    "{isnan,isinf,isfinite,isnormal,signbit,isordered,isunordered,isequal,isnotequal}" ON_ANY,
    "is{less,greater}{,equal}" ON_ANY,
    "{shuffle,shuffle2} on vectors",
    "{nan,fract,modf,sincos,frexp,lgamma_r,remquo}" ON_ANY,
    "convert_" OPENCL_INTEGER "{,_sat}", "convert_" OPENCL_INTEGER "N{,_sat} on vectors",
    "convert_{int,uint}" ROUNDING, "convert_{int,uint}N" ROUNDING " on vectors",
    "convert_float" ROUNDING " of integers", "convert_floatN" ROUNDING " of integers on vectors",
    "convert_double{, of integers}", "convert_doubleN{, of integers} on vectors",
    "{vloadN,vstoreN} on vectors",
    "__spirv_ConvertFTo{S,U}_sat" ON_ANY,
    "__spirv_{ConvertFToS,ConvertFToU,ConvertSToF,ConvertUToF,FConvert}" ROUNDING ON_ANY,
    "__spirv_{S,U}Convert" ON_ANY,
    "__spirv_BuiltIn{GlobalInvocationId,GlobalSize,GlobalOffset,GlobalLinearId,LocalInvocationIndex}",
    "__spirv_BuiltIn{LocalInvocationId,WorkgroupId,WorkgroupSize,NumWorkgroups,NumSubgroups}",
    "__spirv_BuiltInSubgroup{Size,MaxSize,Id,LocalInvocationId}",
    "get_{global_id,global_size,global_offset,local_id,local_size,group_id,num_groups,work_dim}",
    "__spirv_SpecConstant{,Composite on vectors}",
    "__spirv_GenericCastToPtrExplicit_To{Global,Local,Private}",
    "__spirv_Atomic{Load,Store,Exchange,CompareExchange,IAdd,ISub,And,Or,Xor}",
    "__spirv_Atomic{SMin,SMax,UMin,UMax,FAddEXT,FMinEXT,FMaxEXT}",
    "atomic_{add,sub,and,or,xor,xchg,cmpxchg,inc,dec,min,max}",
    "{mem_fence,work_group_barrier,sub_group_barrier}",
    "{work,sub}_group_{reduce,scan_inclusive,scan_exclusive}_{add,min,max}",
    "{work,sub}_group_broadcast",
    "get_{sub_group_id,sub_group_local_id,sub_group_size,max_sub_group_size,num_sub_groups}",
    "get_{global,local}_linear_id",
    "{__spirv_ControlBarrier,__spirv_MemoryBarrier,barrier,__spirv_ocl_prefetch}",
    "__spirv_Group{,NonUniform}{IAdd,SMin,SMax,UMin,UMax,FAdd,FMin,FMax,All,Any,Broadcast}",
    "__spirv_Group{IMul,FMul,BitwiseAnd,BitwiseOr,BitwiseXor,LogicalAnd,LogicalOr}KHR",
    "__spirv_GroupNonUniform{IMul,FMul,BitwiseAnd,BitwiseOr,BitwiseXor,LogicalAnd,LogicalOr}",
    "__spirv_Group{Broadcast,NonUniformBallot,NonUniformBallotBitCount} on vectors",
    "__spirv_GroupNonUniformShuffle" ON_ANY,
    "__spirv_SubgroupShuffle{,Xor,Up,Down}INTEL" ON_ANY,
    NULL
};
/* clang-format on */

static bool matches(const char *row, const char *form)
{
    size_t plain = strcspn(row, "{");
    if (strncmp(row, form, plain) != 0)
        return false;
    row += plain;
    form += plain;
    if (!*row)
        return !*form;
    const char *rest = strchr(row, '}') + 1;
    for (const char *choice = row + 1; choice < rest;) {
        size_t size = strcspn(choice, ",}");
        if (strncmp(choice, form, size) == 0 && matches(rest, form + size))
            return true;
        choice += size + 1;
    }
    return false;
}

static bool is_tested(const char *form)
{
    for (const char *const *row = tested_forms; *row; row++)
        if (matches(*row, form))
            return true;
    return false;
}

bool tested_forms_check(Image *image, Error *err)
{
    Forms forms = forms_start(image->arena);
    ir_each_function (function, image->module)
        ir_each_instruction (instruction, function)
            forms_add_instruction(&forms, instruction);
    Values globals = ir_globals(image->arena, image->module);
    vec_each (global, &globals)
        forms_add_global(&forms, *global);
    vec_each (form, &forms.found)
        if (!is_tested(*form))
            return image_refuse(
                image,
                text_format(image->arena, "LLVM's back end is not tested on the form '%s'", *form),
                err);
    return true;
}
