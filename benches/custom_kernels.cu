// The kernels of tests/kernels/src/collectives.rs in idiomatic CUDA C, for custom_speed.py.

extern "C" __global__ void histogram(int* counts, const unsigned char* values, int len) {
    __shared__ int bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < len; index += gridDim.x * blockDim.x)
        atomicAdd(&bins[values[index]], 1);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}

extern "C" __global__ void n_body(float4* accelerations, const float4* bodies, int count) {
    __shared__ float4 tile[256];
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    float4 own = bodies[index], sum = make_float4(0, 0, 0, 0);
    for (int start = 0; start < count; start += 256) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        for (int other_index = 0; other_index < 256; other_index++) {
            float4 other = tile[other_index];
            float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
            float inverse = rsqrtf(x * x + 0.01f + y * y + z * z);
            float scale = other.w * inverse * inverse * inverse;
            sum.x += x * scale, sum.y += y * scale, sum.z += z * scale;
        }
        __syncthreads();
    }
    accelerations[index] = sum;
}

extern "C" __global__ void scan(int4* sums, const int4* values, int) {
    __shared__ int warp_totals[8];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    int4 items = values[blockIdx.x * 256 + threadIdx.x];
    items.y += items.x, items.z += items.y, items.w += items.z;
    int inclusive = items.w;
    for (int distance = 1; distance < 32; distance *= 2) {
        int earlier = __shfl_up_sync(0xffffffff, inclusive, distance);
        if (lane >= distance) inclusive += earlier;
    }
    if (lane == 31) warp_totals[warp] = inclusive;
    __syncthreads();
    int prefix = inclusive - items.w;
    for (int index = 0; index < warp; index++) prefix += warp_totals[index];
    sums[blockIdx.x * 256 + threadIdx.x] =
        make_int4(items.x + prefix, items.y + prefix, items.z + prefix, items.w + prefix);
}
