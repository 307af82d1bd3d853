// Runs primitives on oneDNN, and prints their inputs and results around oneDNN's own log lines.
// The tests read each line, and the same case as benchdnn would spell it, and hold gputop to that result.
//
//     g++ -std=c++17 onednn.cpp -ldnnl && ONEDNN_VERBOSE=1 ./a.out >onednn-2.6.log
//     (against version 3, with ONEDNN_VERBOSE_TIMESTAMP=1 as well)  >onednn-3.13.log
#include <cstdio>
#include <dnnl.hpp>
#include <random>
#include <string>
using namespace dnnl;
using type = memory::data_type;
using tag = memory::format_tag;
using alg = algorithm;
using dims = memory::dims;

#if DNNL_VERSION_MAJOR >= 3
#define DESCRIBE(kind, ...) kind::primitive_desc(cpu, __VA_ARGS__, attributes())
#define DIMS(memory) (memory).get_desc().get_dims()
#else
#define DESCRIBE(kind, ...) kind::primitive_desc(kind::desc(__VA_ARGS__), attributes(), cpu)
#define DIMS(memory) (memory).get_desc().dims()
#endif

engine cpu(engine::kind::cpu, 0);
stream queue(cpu);
std::mt19937 random_bits(1);

// copy moves values between a tensor and plain floats, without a line in the log.
void copy(memory tensor, std::vector<float> &values, bool in) {
  dims shape = DIMS(tensor), strides(shape.size(), 1);
  for (int d = shape.size() - 1; d > 0; d--) strides[d - 1] = strides[d] * shape[d];
  values.resize(strides[0] * shape[0]);
  memory plain({shape, type::f32, strides}, cpu, values.data());
  memory from = in ? plain : tensor, to = in ? tensor : plain;
  set_verbose(0);
  reorder(from, to).execute(queue, from, to);
  set_verbose(1);
}

void print(const char *role, memory tensor) {
  std::vector<float> values;
  copy(tensor, values, false);
  printf("%s", role);
  for (float value : values) printf(" %.9g", value);
  printf("\n");
}

// Operands must be added in the order in which the arithmetic uses them.
struct Case {
  primitive_attr attr;
  post_ops chain;
  std::unordered_map<int, memory> args;
  Case(const char *benchdnn) { printf("\ncase %s\n", benchdnn); }

  Case &tensor(const char *role, int arg, dims shape, type t, tag layout, int lowest, int highest) {
    std::vector<float> values;
    copy(args[arg] = memory({shape, t, layout}, cpu), values, false);
    for (float &value : values) value = (lowest + int(random_bits() % (highest - lowest + 1))) / (t == type::f32 ? 8.f : 1.f);
    copy(args[arg], values, true);
    print(role, args[arg]);
    return *this;
  }
  Case &source(int arg, dims shape, type t, tag layout) { return tensor("source", arg, shape, t, layout, t == type::u8 ? 0 : -12, 12); }
  Case &src(dims shape, type t = type::f32, tag layout = tag::ab) { return source(DNNL_ARG_SRC, shape, t, layout); }
  Case &src1(dims shape, type t, tag layout) { return source(DNNL_ARG_SRC_1, shape, t, layout); }
  Case &wei(dims shape, type t = type::f32, tag layout = tag::ab) { return source(DNNL_ARG_WEIGHTS, shape, t, layout); }
  Case &dst(dims shape, type t = type::f32, tag layout = tag::ab) { return tensor("prior", DNNL_ARG_DST, shape, t, layout, 0, 12); }
  Case &operand(int arg, dims shape, type t) { return tensor("operand", arg, shape, t, tag(int(tag::a) + shape.size() - 1), 1, 12); }
  Case &bias(dims shape, type t = type::f32) { return operand(DNNL_ARG_BIAS, shape, t); }
  template <class T> Case &constant(int arg, type t, T value) {
    *(T *)(args[arg] = memory({{1}, t, tag::a}, cpu)).get_data_handle() = value;
    return *this;
  }
  Case &sum(float scale, int zero_point = 0) { return chain.append_sum(scale, zero_point), *this; }
  Case &then(alg a, dims shape, type t = type::f32) {
    int arg = DNNL_ARG_ATTR_MULTIPLE_POST_OP(chain.len()) | DNNL_ARG_SRC_1;
    return chain.append_binary(a, operand(arg, shape, t).md(arg)), *this;
  }
#if DNNL_VERSION_MAJOR >= 3
  Case &then(alg a, float alpha = 0, float beta = 0) { return chain.append_eltwise(a, alpha, beta), *this; }
  Case &prelu(int mask, dims shape) {
    operand(DNNL_ARG_ATTR_MULTIPLE_POST_OP(chain.len()) | DNNL_ARG_WEIGHTS, shape, type::f32);
    return chain.append_prelu(mask), *this;
  }
  // These take the values that gputop assumes, since the log will not have them.
  Case &scale(int arg, float value) { return attr.set_scales_mask(arg, 0), constant(DNNL_ARG_ATTR_SCALES | arg, type::f32, value); }
  Case &scales(int arg, int mask, int n) { return attr.set_scales_mask(arg, mask), operand(DNNL_ARG_ATTR_SCALES | arg, {n}, type::f32); }
  Case &zero(int arg, int value) { return attr.set_zero_points_mask(arg, 0), constant(DNNL_ARG_ATTR_ZERO_POINTS | arg, type::s32, value); }
#else
  Case &then(alg a, float alpha = 0, float beta = 0, float scale = 1) { return chain.append_eltwise(scale, a, alpha, beta), *this; }
  Case &oscale(float value) { return attr.set_output_scales(0, {value}), *this; }
  Case &oscales(int mask, int n) { return attr.set_output_scales(mask, {DNNL_RUNTIME_F32_VAL}), operand(DNNL_ARG_ATTR_OUTPUT_SCALES, {n}, type::f32); }
  Case &scale(int arg, float value) { return attr.set_scales(arg, 0, {value}), *this; }
  Case &zero(int arg, int value) { return attr.set_zero_points(arg, 0, {value}), *this; }
#endif

  memory::desc md(int arg) { return args.count(arg) ? args[arg].get_desc() : memory::desc(); }
  primitive_attr attributes() { return attr.set_post_ops(chain), attr; }
  void run(primitive p) { p.execute(queue, args), print("result", args[DNNL_ARG_DST]); }
  void as_matmul() { run(matmul(DESCRIBE(matmul, md(DNNL_ARG_SRC), md(DNNL_ARG_WEIGHTS), md(DNNL_ARG_BIAS), md(DNNL_ARG_DST)))); }
  void as_binary(alg a) { run(binary(DESCRIBE(binary, a, md(DNNL_ARG_SRC), md(DNNL_ARG_SRC_1), md(DNNL_ARG_DST)))); }
  void as_reorder() { run(reorder(args[DNNL_ARG_SRC], args[DNNL_ARG_DST], attributes())); }
  void as_eltwise(alg a, float alpha, float beta) {
#if DNNL_VERSION_MAJOR >= 3
    run(eltwise_forward(DESCRIBE(eltwise_forward, prop_kind::forward_inference, a, md(DNNL_ARG_SRC), md(DNNL_ARG_DST), alpha, beta)));
#else
    run(eltwise_forward(DESCRIBE(eltwise_forward, prop_kind::forward_inference, a, md(DNNL_ARG_SRC), alpha, beta)));
#endif
  }
  // An inner product's weights are the transpose of a matmul's.
  void as_inner_product(dims weights, type t, tag layout) {
    auto transposed = args[DNNL_ARG_WEIGHTS];
    args[DNNL_ARG_WEIGHTS] = memory({weights, t, layout}, cpu, transposed.get_data_handle());
    run(inner_product_forward(DESCRIBE(inner_product_forward, prop_kind::forward_inference, md(DNNL_ARG_SRC), md(DNNL_ARG_WEIGHTS),
                                       md(DNNL_ARG_BIAS), md(DNNL_ARG_DST))));
  }
};

const int SRC = DNNL_ARG_SRC, SRC1 = DNNL_ARG_SRC_1, WEI = DNNL_ARG_WEIGHTS, DST = DNNL_ARG_DST;
const type f32 = type::f32, s8 = type::s8, u8 = type::u8, s32 = type::s32;

void eltwise(std::string name, alg a, float alpha = 0, float beta = 0, int lowest = -24) {
  std::string line = "--eltwise --tag=nhwc --alg=" + name + " --alpha=" + std::to_string(alpha) + " --beta=" + std::to_string(beta) + " 1x3x2x2";
  Case(line.c_str()).tensor("source", SRC, {1, 3, 2, 2}, f32, tag::nhwc, lowest, 24).dst({1, 3, 2, 2}, f32, tag::nhwc).as_eltwise(a, alpha, beta);
}

void every_version() {
  Case("--matmul --stag=ba --bia-dt=f32 --attr-post-ops=relu:0.25+sum:0.5+mul:f32:per_dim_0 3x5:5x4")
      .src({3, 5}, f32, tag::ba).wei({5, 4}).dst({3, 4}).bias({1, 4}).then(alg::eltwise_relu, 0.25).sum(0.5).then(alg::binary_mul, dims{3, 1}).as_matmul();
  // All dimensions are equal, so that only the values can tell a mask from its mirror image.
  Case("--matmul --wtag=acb --bia_dt=f32 --attr-post-ops=sub:f32:1+div:f32:per_oc+max:f32:5+add:s8:per_tensor+sub:f32 3x3x3:1x3x3")
      .src({3, 3, 3}, f32, tag::abc).wei({1, 3, 3}, f32, tag::acb).dst({3, 3, 3}, f32, tag::abc).bias({1, 3, 1})
      .then(alg::binary_sub, dims{3, 1, 1}).then(alg::binary_div, dims{1, 3, 1}).then(alg::binary_max, dims{3, 1, 3})
      .then(alg::binary_add, dims{3, 3, 3}, s8).then(alg::binary_sub, dims{1, 1, 1}).as_matmul();
  Case("--matmul --dt=u8:s8:s32 --attr-zero-points=src:common:3+wei:common:2+dst:common:1 --bia-dt=s32 3x5:5x4")
      .src({3, 5}, u8).wei({5, 4}, s8).dst({3, 4}, s32).zero(SRC, 3).zero(WEI, 2).zero(DST, 1).bias({1, 4}, s32).as_matmul();
  Case("--matmul --dt=s8:s8:s32 --attr-post-ops=sum:2:3+eltwise_linear:2 3x5:5x4")
      .src({3, 5}, s8).wei({5, 4}, s8).dst({3, 4}, s32).sum(2, 3).then(alg::eltwise_linear, 2).as_matmul();
  Case("--matmul --wtag=ba --bia-dt=f32 --attr-post-ops=swish 3x12:12x4")
      .src({3, 3, 2, 2}, f32, tag::abcd).wei({12, 4}, f32, tag::ba).dst({3, 4}).bias({4}).then(alg::eltwise_swish).as_inner_product({4, 3, 2, 2}, f32, tag::abcd);
  Case("--binary --alg=SUB --sdt=s8:u8 --ddt=s8 --stag=axb:abx --attr-scales=src:common:0.125+src1:common:0.25 --attr-post-ops=linear:8:1 3x3x3:3")
      .src({3, 3, 3}, s8, tag::acb).src1({3, 1, 1}, u8, tag::abc).dst({3, 3, 3}, s8, tag::acb).scale(SRC, 0.125).scale(SRC1, 0.25)
      .then(alg::eltwise_linear, 8, 1).as_binary(alg::binary_sub);
  Case("--binary --alg=ge --stag=nChw8c --attr-post-ops=mul:f32:per_oc+sum 2x3x1x3:2x3x1x3")
      .src({2, 3, 1, 3}, f32, tag::nChw8c).src1({2, 3, 1, 3}, f32, tag::nChw8c).dst({2, 3, 1, 3}, f32, tag::nChw8c)
      .then(alg::binary_mul, dims{1, 3, 1, 1}).sum(1).as_binary(alg::binary_ge);
  Case("--reorder --sdt=f32 --ddt=s8 --dtag=aBcd8b 2x3x1x2").src({2, 3, 1, 2}, f32, tag::abcd).dst({2, 3, 1, 2}, s8, tag::aBcd8b).as_reorder();
  eltwise("relu", alg::eltwise_relu, 0.5), eltwise("relu_dst", alg::eltwise_relu_use_dst_for_bwd), eltwise("elu", alg::eltwise_elu, 0.5);
  eltwise("elu", alg::eltwise_elu), eltwise("swish", alg::eltwise_swish, 2), eltwise("linear", alg::eltwise_linear, 2, -1);
  eltwise("clip", alg::eltwise_clip, -1, 2), eltwise("clip_v2_dst", alg::eltwise_clip_v2_use_dst_for_bwd, -1, 2);
  eltwise("pow", alg::eltwise_pow, 3, 2), eltwise("abs", alg::eltwise_abs), eltwise("exp", alg::eltwise_exp), eltwise("tanh", alg::eltwise_tanh);
  eltwise("gelu_erf", alg::eltwise_gelu_erf), eltwise("gelu_tanh", alg::eltwise_gelu_tanh), eltwise("logistic", alg::eltwise_logistic);
  eltwise("mish", alg::eltwise_mish), eltwise("round", alg::eltwise_round), eltwise("square", alg::eltwise_square);
  eltwise("sqrt", alg::eltwise_sqrt, 0, 0, 1), eltwise("log", alg::eltwise_log, 0, 0, 1);
}

#if DNNL_VERSION_MAJOR >= 3
void this_version() {
  Case("--matmul --dt=u8:s8:s8 --bia-dt=f32 --attr-scales=src:common:0.125+wei:common:0.0625+dst:common:0.5 "
       "--attr-zero-points=dst:common:1+src:common:3+wei:common:2 --attr-post-ops=linear:8:-3+relu:0.5 4x9:9x4")
      .src({4, 9}, u8).wei({9, 4}, s8).dst({4, 4}, s8).scale(SRC, 0.125).scale(WEI, 0.0625).scale(DST, 0.5).zero(SRC, 3).zero(WEI, 2).zero(DST, 1)
      .bias({1, 4}).then(alg::eltwise_linear, 8, -3).then(alg::eltwise_relu, 0.5).as_matmul();
  Case("--matmul --dt=u8:s8:f32 --bia-dt=f32 --bia_mask=4 --attr-scales=src:common:0.125+wei:per_oc+dst:common:0.5 --attr-post-ops=sum 3x3x3:3x3x3")
      .src({3, 3, 3}, u8, tag::abc).wei({3, 3, 3}, s8, tag::abc).dst({3, 3, 3}, f32, tag::abc).scale(SRC, 0.125).scales(WEI, 4, 3).scale(DST, 0.5)
      .bias({1, 1, 3}).sum(1).as_matmul();
  Case("--matmul --attr-post-ops=prelu:per_oc 4x5:5x4").src({4, 5}).wei({5, 4}).dst({4, 4}).prelu(2, {1, 4}).as_matmul();
  Case("--matmul --dt=u8:s8:f32 --wtag=ba --attr-scales=wei:per_oc --bia-dt=f32 4x4:4x4")
      .src({4, 4}, u8).wei({4, 4}, s8, tag::ba).dst({4, 4}).scales(WEI, 1, 4).bias({4}).as_inner_product({4, 4}, s8, tag::ab);
  Case("--reorder --sdt=u8 --ddt=f32 --attr-scales=src:common:0.125 --attr-zero-points=src:common:3 3x4")
      .src({3, 4}, u8).dst({3, 4}).scale(SRC, 0.125).zero(SRC, 3).as_reorder();
  Case("--reorder --sdt=f32 --ddt=s8 --dtag=ba --attr-scales=dst:per_dim_0 --attr-zero-points=dst:common:1 4x4")
      .src({4, 4}).dst({4, 4}, s8, tag::ba).scales(DST, 1, 4).zero(DST, 1).as_reorder();
  Case("--reorder --attr-scales=src:common:0.125+dst:common:0.5 --attr-post-ops=sum:3 3x4")
      .src({3, 4}).dst({3, 4}).scale(SRC, 0.125).scale(DST, 0.5).sum(3).as_reorder();
  eltwise("soft_relu", alg::eltwise_soft_relu, -2), eltwise("hardswish", alg::eltwise_hardswish, 0.25, 0.375);
  eltwise("hardsigmoid", alg::eltwise_hardsigmoid, 0.25, 0.375);
}
#else
void this_version() {
  Case("--matmul --cfg=u8s8s8 --bia_dt=f32 --attr-oscale=common:0.25 --attr-zero-points=src:common:5+dst:common:-4 --attr-post-ops=relu:0.5:0:2 4x9:9x4")
      .src({4, 9}, u8).wei({9, 4}, s8).dst({4, 4}, s8).bias({1, 4}).oscale(0.25).zero(SRC, 5).zero(DST, -4).then(alg::eltwise_relu, 0.5, 0, 2).as_matmul();
  Case("--matmul --cfg=u8s8f32 --bia_dt=f32 --attr-oscale=per_oc:0.5* 4x4:4x4").src({4, 4}, u8).wei({4, 4}, s8).dst({4, 4}).bias({1, 4}).oscales(2, 4).as_matmul();
  Case("--matmul --attr-oscale=common:3 3x5:5x4").src({3, 5}).wei({5, 4}).dst({3, 4}).oscale(3).as_matmul();
  Case("--reorder --sdt=u8 --attr-oscale=common:0.5 --attr-zero-points=src:common:7 3x4").src({3, 4}, u8).dst({3, 4}).oscale(0.5).zero(SRC, 7).as_reorder();
  eltwise("srelu", alg::eltwise_soft_relu), eltwise("bounded_relu", alg::eltwise_bounded_relu, 2), eltwise("logsigmoid", alg::eltwise_logsigmoid);
  Case("--eltwise --alg=hardswish --alpha=0.16666667 --beta=0.5 3x4").src({3, 4}).dst({3, 4}).as_eltwise(alg::eltwise_hardswish, 0, 0);
}
#endif

// These have no answers: they are there to be counted and skipped.
void the_rest() {
  Case c("none");
  c.src({1, 2, 4, 4}, f32, tag::nchw).wei({2, 2, 1, 1}, f32, tag::oihw).dst({1, 2, 4, 4}, f32, tag::nchw);
  auto attributes = [] { return primitive_attr(); };
  convolution_forward convolution(DESCRIBE(convolution_forward, prop_kind::forward_inference, alg::convolution_direct, c.md(SRC), c.md(WEI),
                                           c.md(DST), {1, 1}, {0, 0}, {0, 0}));
  std::vector<float> a(64), b(64), product(64);
  for (int i = 0; i < 3; i++) {
    convolution.execute(queue, c.args);
    sgemm('N', 'T', 2, 3, 4, 2, a.data(), 4, b.data(), 4, 0.5, product.data(), 3);
  }
  sgemm('N', 'N', 2, 3, 4, 1, a.data(), 8, b.data(), 3, 0, product.data(), 3);
}

int main() {
  setbuf(stdout, nullptr);
  every_version();
  this_version();
  the_rest();
}
